#pragma once

#include "ptxres/cli/options.h"

#include <span>
#include <string>

namespace ptxres {

/// The whole program: `arguments` are those after its name, and the result is its exit code.
int run(std::span<const std::string> arguments);

/// The report, and `explain`, which shows the same at length.
ExitCode run_report(const Options& options);
ExitCode run_lint(const Options& options);
ExitCode run_gpus(const Options& options);
ExitCode run_diff(const Options& options);
ExitCode run_occupancy(const Options& options);
ExitCode run_tune(const Options& options);
ExitCode run_sass(const Options& options);
ExitCode run_doctor(const Options& options);

} // namespace ptxres
