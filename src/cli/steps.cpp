#include "ptxres/cli/commands.h"

#include "ptxres/check/gate.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"
#include "ptxres/support/file.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>

namespace ptxres {
namespace {

std::string why_no_kernels(const AnalysisOptions& options) {
  std::vector<std::string> selectors;
  if (!options.kernel_globs.empty()) {
    selectors.push_back("--kernel " + join(options.kernel_globs, " or "));
  }
  for (const Arch arch : options.archs) {
    selectors.push_back("--arch " + to_string(arch));
  }
  return selectors.empty() ? "no kernels were found"
                           : "no kernels were found that match " + join(selectors, ", ");
}

void note_unused_selectors(Report& report, const AnalysisOptions& options) {
  const auto require = [&](const std::string& selector, const auto& matches) {
    if (std::ranges::none_of(report.kernels, matches)) {
      report.findings.push_back(
          {.rule = Rule::unused_selector, .message = selector + " selects no kernel"});
    }
  };
  for (const std::string& glob : options.kernel_globs) {
    require("--kernel " + glob, [&](const Kernel& kernel) {
      return matches_kernel(glob, names_of(kernel.name, kernel.demangled));
    });
  }
  if (!options.log_path.empty()) {
    require("--log " + options.log_path, [](const Kernel& kernel) {
      return kernel.predicted && kernel.measured && kernel.measured->source != Source::cubin;
    });
  }
  for (const Arch arch : options.archs) {
    require("--arch " + to_string(arch),
            [&](const Kernel& kernel) { return !kernel.arch || selects(arch, *kernel.arch); });
  }
}

} // namespace

Policy load_policy(const Options& options) {
  Policy policy{.command_line = options.budget};
  if (!options.budget_path.empty()) {
    policy.file = read_budget_file(SourceText(options.budget_path, read_file(options.budget_path)));
  }
  return policy;
}

Analysis load_inputs(std::span<const std::string> inputs, const AnalysisOptions& options,
                     const Policy& policy) {
  Analysis analysis = analyse_with_progress(inputs, options);
  Report& report = analysis.report;
  // Lint has work to do in a module of device functions too.
  const bool has_work = !report.kernels.empty() ||
                        (options.lint && options.kernel_globs.empty() && !report.modules.empty());
  if (!has_work && exit_code_of(report.findings) != ExitCode::unanswered) {
    report.findings.push_back(
        {.rule = Rule::no_kernels,
         .message = why_no_kernels(options) +
                    (std::filesystem::is_directory(inputs.front())
                         ? "; in a folder, .cu files and compile_commands.json count only if named"
                         : ""),
         .location = {.file = inputs.size() == 1 ? input_name(inputs.front()) : ""}});
  }
  if (!report.kernels.empty()) {
    note_unused_selectors(report, options);
  }
  plan_launches(report, policy, options.tools.jobs);
  return analysis;
}

Loaded load_report(const Options& options, const AnalysisOptions& wanted) {
  Loaded loaded{.policy = {.command_line = options.budget}};
  std::vector<Finding> bad_budget;
  try {
    loaded.policy = load_policy(options);
  } catch (const Error& error) {
    bad_budget.push_back(finding_of(error, options.budget_path));
  }
  loaded.report = load_inputs(options.inputs, wanted, loaded.policy).report;
  append_moving(loaded.report.findings, std::move(bad_budget));
  return loaded;
}

void write_report_as(const Options& options, Output& out, const Report& report) {
  switch (options.format) {
  case Format::text:
  case Format::json:
    return write_report_json(out, report, options.analysis.tools.jobs);
  case Format::csv:
    return write_csv(out, report);
  case Format::markdown:
    return write_markdown(out, report);
  case Format::github:
    return write_github_annotations(out, report);
  case Format::sarif:
    return write_sarif(out, report);
  case Format::junit:
    return write_junit(out, report);
  case Format::html:
    return write_html(out, report);
  }
}

} // namespace ptxres
