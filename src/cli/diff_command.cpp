#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"

#include <algorithm>

namespace ptxres {

ExitCode run_diff(const Options& options) {
  const Policy policy = load_policy(options);
  Report before = load_inputs(std::span(options.inputs).first(1), options.analysis, policy).report;
  Report after = load_inputs(std::span(options.inputs).last(1), options.analysis, policy).report;
  // What was wrong with the old code is history; that it could not be read is not.
  for (Finding& finding : before.findings) {
    const auto same = [&](const Finding& other) {
      return other.message == finding.message && other.location == finding.location;
    };
    if (info_of(finding.rule).kind <= RuleKind::message &&
        std::ranges::none_of(after.findings, same)) {
      finding.row.reset();
      after.findings.push_back(std::move(finding));
    }
  }
  apply_treatments(after, policy);
  const bool readable = exit_code_of(after.findings) != ExitCode::unanswered;
  const Diff diff = compare(before, after, options.tolerances, true);
  const bool shows_only_findings = options.format == Format::github ||
                                   options.format == Format::sarif ||
                                   options.format == Format::junit;
  const auto denied = options.budget.treatments.find(Rule::regression);
  if ((options.fail_on_regression ||
       (denied != options.budget.treatments.end() && denied->second == Treatment::deny)) &&
      readable) {
    after.omitted_rows += before.omitted_rows;
    refuse_omissions(after);
    check_regressions(before, after, diff, options.inputs.front());
    std::erase_if(after.findings,
                  [](const Finding& finding) { return finding.rule == Rule::improvement; });
  } else if (readable) {
    // Without the flag a diff only informs.
    if (shows_only_findings) {
      check_regressions(before, after, diff, options.inputs.front());
      std::erase_if(after.findings, [](const Finding& finding) {
        return info_of(finding.rule).kind == RuleKind::unanswered;
      });
    }
    for (Finding& finding : after.findings) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
  }
  note_comparability(before, after, diff);
  apply_treatments(after, policy);
  return deliver(options, after, [&](Output& out, const Terminal& terminal) {
    switch (options.format) {
    case Format::text:
      return write_diff_text(out, terminal, before, after, diff);
    case Format::json:
      return write_diff_json(out, before, after, diff);
    case Format::csv:
      return write_diff_csv(out, before, after, diff);
    case Format::markdown:
      return write_diff_markdown(out, before, after, diff);
    default:
      return write_report_as(options, out, after);
    }
  });
}

} // namespace ptxres
