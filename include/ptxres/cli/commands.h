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
ExitCode run_diff(const Options& options);
ExitCode run_occupancy(const Options& options);
ExitCode run_tune(const Options& options);
ExitCode run_sass(const Options& options);
ExitCode run_doctor(const Options& options);

/// The steps that commands share.
Policy load_policy(const Options& options);
/// Analyses the inputs and plans their launches. Having no kernel is a finding.
Analysis load_inputs(std::span<const std::string> inputs, const AnalysisOptions& options,
                     const Policy& policy);
struct Loaded {
  Report report;
  Policy policy;
};
/// Both steps, for a command that gives its report even if the budget file is bad.
Loaded load_report(const Options& options, const AnalysisOptions& wanted);
/// Writes a report in any format but text.
void write_report_as(const Options& options, Output& out, const Report& report);

} // namespace ptxres
