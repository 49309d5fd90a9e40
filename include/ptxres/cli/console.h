#pragma once

#include "ptxres/cli/options.h"
#include "ptxres/support/io/output.h"

#include <functional>

/// The standard streams: the report goes to one, and messages and progress to the other.
namespace ptxres {

/// Sends what `write` produces to `path`, as `write_output` does.
void emit(const std::string& path, const std::function<void(Output&, const Terminal&)>& write);

/// Writes a command's output in the chosen format, and its findings where the user will see them.
/// `write` leaves the findings out in the text format, and includes them in the others.
ExitCode deliver(const Options& options, const Sheet& sheet,
                 const std::function<void(Output&, const Terminal&)>& write);

/// Writes findings to standard error.
void complain(const Sheet& sheet, std::span<const Finding* const> findings,
              Brevity brevity = Brevity::all);

/// Whether the report is to be its summary alone.
bool shows_summary(const Options& options, const Sheet& sheet, const Terminal& terminal);

/// Gathers, with a progress line if standard error is a terminal.
std::vector<Evidence> gather_with_progress(const Inventory& inventory, GatherOptions options);

} // namespace ptxres
