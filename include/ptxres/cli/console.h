#pragma once

#include "ptxres/cli/options.h"
#include "ptxres/render/output.h"

#include <functional>

/// The standard streams: the report goes to one, and messages and progress to the other.
namespace ptxres {

/// What a descriptor can show, from the descriptor itself, `COLUMNS`, `NO_COLOR` and the locale.
Terminal terminal_of(int descriptor);

/// Sends what `write` produces to standard output, or replaces `path` with it. A closed pipe
/// ends the output quietly; any other failure throws.
void emit(const std::string& path, const std::function<void(Output&, const Terminal&)>& write);

/// Writes a command's output in the chosen format, and its findings where the user will see them.
/// `write` leaves the findings out in the text format, and includes them in the others.
ExitCode deliver(const Options& options, const Report& report,
                 const std::function<void(Output&, const Terminal&)>& write);

/// Writes findings to standard error.
void complain(const Report& report, std::span<const Finding* const> findings);

/// Runs the analysis, with a progress line if standard error is a terminal.
Analysis analyse_with_progress(std::span<const std::string> inputs, AnalysisOptions options);

} // namespace ptxres
