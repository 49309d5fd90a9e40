#include "ptxres/cli/commands.h"

#include "ptxres/cli/console.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// Keeps the rows that lint has read.
void require_ptx(Report& report) {
  std::vector<std::size_t> linted;
  std::set<std::string> unread;
  for (const Kernel& kernel : report.kernels) {
    unread.insert(kernel.name);
  }
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    if (report.kernels[row].predicted) {
      linted.push_back(row);
      unread.erase(report.kernels[row].name);
    }
  }
  keep_rows(report, linted);
  if (!unread.empty() && !linted.empty()) {
    report.findings.push_back({.rule = Rule::not_measurable,
                               .message = formatted("there is no PTX for {}, which lint needs",
                                                    counted(unread.size(), "kernel"))});
  }
  const bool has_ptx = std::ranges::any_of(
      report.modules, [](const ModuleInfo& module) { return module.ptx_version.has_value(); });
  if (!has_ptx && exit_code_of(report.findings) != ExitCode::unanswered) {
    report.findings.push_back(
        {.rule = Rule::no_kernels, .message = "lint reads PTX, and these inputs have none"});
  }
}

void write_summary(Output& out, const Report& report) {
  const auto count = [&](Severity severity) {
    return static_cast<std::uint64_t>(
        std::ranges::count(report.findings, severity, &Finding::severity));
  };
  out.line("{} checked: {}, {}.", counted(report.kernels.size(), "kernel"),
           counted(count(Severity::error), "error"), counted(count(Severity::warning), "warning"));
}

} // namespace

ExitCode run_lint(const Options& options) {
  AnalysisOptions wanted = options.analysis;
  wanted.lint = wanted.line_info = true;
  Loaded loaded = load_report(options, wanted);
  Report& report = loaded.report;
  require_ptx(report);
  apply_treatments(report, loaded.policy);
  return deliver(options, report, [&](Output& out, const Terminal& /*terminal*/) {
    if (options.format == Format::text) {
      write_summary(out, report);
    } else {
      write_report_as(options, out, report);
    }
  });
}

} // namespace ptxres
