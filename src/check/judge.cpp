#include "ptxres/check/judge.h"

#include "ptxres/check/rules.h"
#include "ptxres/check/treatments.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

bool is_diff(const Criteria& criteria) {
  return criteria.question == Question::changed || criteria.question == Question::regressed;
}

/// Whether the run holds figures to something: a budget, or other figures.
bool checks_figures(const Criteria& criteria) {
  const BudgetRule& command_line = criteria.policy.command_line;
  switch (criteria.question) {
  case Question::fits:
    return !criteria.policy.file.rules.empty() || command_line.limits != Figures() ||
           command_line.min_occupancy || criteria.reference || !criteria.new_baseline.empty();
  case Question::changed:
    return denies_anywhere(criteria.policy, Rule::regression);
  case Question::regressed:
    return true;
  case Question::other:
    break;
  }
  return false;
}

/// A gate cannot pass without what is omitted, unless it allows that. Any other run only warns.
std::vector<Finding> omission_findings(const Report& report, const Criteria& criteria) {
  const bool denies_any = denies_anywhere(criteria.policy, std::nullopt);
  std::vector<Finding> findings;
  for (const Omission& omission : report.omissions) {
    const std::optional<Treatment> treatment =
        treatment_of(criteria.policy, omission.rule, nullptr);
    const bool refused =
        treatment != Treatment::allow && (checks_figures(criteria) || (denies_any && !treatment));
    findings.push_back(
        {.rule = refused ? Rule::unknown_figure : omission.rule,
         .message = omission.reason +
                    (refused ? formatted("; a gate cannot pass without it, unless you --allow {}",
                                         info_of(omission.rule).name)
                             : ""),
         .location = omission.location,
         .kernel = omission.kernel,
         .count = omission.count});
  }
  if (report.unsaved_rows != 0 && (checks_figures(criteria) || denies_any)) {
    findings.push_back({.rule = Rule::unknown_figure,
                        .message = formatted(
                            "a report that was saved with --top lacks {}, so a gate cannot use it",
                            counted(report.unsaved_rows, "row"))});
  }
  return findings;
}

/// The observations, with the finding of each omission at its position among them.
std::vector<Finding> interleaved(const Report& report, std::vector<Finding> of_omissions) {
  std::vector<Finding> findings;
  std::size_t taken = 0;
  for (std::size_t at = 0; at <= report.observations.size(); ++at) {
    for (; taken < report.omissions.size() && report.omissions[taken].position <= at; ++taken) {
      findings.push_back(std::move(of_omissions[taken]));
    }
    if (at < report.observations.size()) {
      findings.push_back(report.observations[at]);
    }
  }
  std::ranges::move(std::span(of_omissions).subspan(taken), std::back_inserter(findings));
  return findings;
}

/// What was wrong with the old code is history; that it could not be read is not.
std::vector<Finding> reference_findings(const Criteria& criteria, std::span<const Finding> known) {
  const Reference& reference = criteria.reference.value();
  std::vector<Finding> findings;
  for (const Finding& finding : reference.report.observations) {
    if (is_unanswered(finding) ||
        (is_diff(criteria) && info_of(finding.rule).kind == RuleKind::message)) {
      findings.emplace_back(finding).row.reset();
    }
  }
  append_moving(findings, omission_findings(reference.report, criteria));
  std::set<std::string> seen;
  for (const Finding& finding : known) {
    seen.insert(to_string(finding.location) + finding.message);
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return seen.contains(to_string(finding.location) + finding.message);
  });
  for (Finding& finding : findings) {
    if (!is_diff(criteria) && finding.location.file != reference.name) {
      finding.message = formatted("the baseline is incomplete: {}{}{}", to_string(finding.location),
                                  finding.location.file.empty() ? "" : ": ", finding.message);
      finding.location = {.file = reference.name};
    }
  }
  return findings;
}

/// A breach that ptxres explains stands in for the toolchain's own words about it.
std::vector<Finding> with_breaches(std::vector<Finding> findings, const Report& report) {
  std::vector<Finding> breaches = hardware_findings(report);
  std::set<std::pair<Rule, std::string_view>> covered;
  for (const Finding& breach : breaches) {
    covered.emplace(breach.rule, breach.kernel);
    covered.emplace(breach.rule, report.kernels[breach.row.value()].path);
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return covered.contains(
        {finding.rule, finding.kernel.empty() ? finding.location.file : finding.kernel});
  });
  append_moving(findings, std::move(breaches));
  return findings;
}

std::vector<Finding> as_warnings(std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    finding.severity =
        is_unanswered(finding) ? finding.severity : std::min(finding.severity, Severity::warning);
  }
  return findings;
}

/// The findings of a comparison, split into those that the user is told and a diff's remarks.
Verdict judge_changes(const Report& report, const Criteria& criteria, bool only_informs) {
  const Reference& reference = criteria.reference.value();
  const Diff diff = compare(reference.report, report, reference.tolerances, is_diff(criteria));
  const bool binds = checks_figures(criteria);
  std::vector<Finding> changes = regression_findings(reference, report, diff);
  if (!binds) {
    std::erase_if(changes, is_unanswered);
  }
  Verdict verdict{.diff = diff};
  for (Finding& finding :
       treated(only_informs ? as_warnings(std::move(changes)) : std::move(changes), report,
               criteria.policy)) {
    const bool is_remark =
        is_diff(criteria) && finding.severity < (binds ? Severity::warning : Severity::error);
    (is_remark ? verdict.remarks : verdict.findings).push_back(std::move(finding));
  }
  append_moving(verdict.findings,
                treated(pairing_findings(reference.report, report, diff), report, criteria.policy));
  return verdict;
}

} // namespace

Verdict judge(const Report& report, const Criteria& criteria, std::vector<Finding> more) {
  const bool only_informs =
      criteria.question == Question::changed &&
      treatment_of(criteria.policy, Rule::regression, nullptr) != Treatment::deny;
  std::vector<Finding> findings = interleaved(report, omission_findings(report, criteria));
  append_moving(findings, std::move(more));
  const bool is_complete = std::ranges::none_of(findings, is_unanswered);
  if (criteria.question == Question::fits ||
      (is_diff(criteria) &&
       (checks_figures(criteria) || denies_anywhere(criteria.policy, std::nullopt)))) {
    findings = with_breaches(std::move(findings), report);
  }
  if (criteria.question == Question::fits) {
    append_moving(findings, budget_findings(report, criteria.policy));
  }
  Verdict verdict;
  if (criteria.reference) {
    append_moving(findings, reference_findings(criteria, findings));
    verdict = judge_changes(report, criteria, only_informs);
  }
  findings = treated(only_informs ? as_warnings(std::move(findings)) : std::move(findings), report,
                     criteria.policy);
  append_moving(findings, std::move(verdict.findings));
  verdict.findings = std::move(findings);

  if (criteria.rewrites_reference) {
    // Overwriting the baseline that a run has just failed against would let a retry pass.
    const bool passed = exit_code_of(verdict.findings) == ExitCode::passed;
    verdict.baseline_step = passed ? BaselineStep::tighten : BaselineStep::none;
  } else if (!criteria.new_baseline.empty() && is_complete) {
    verdict.baseline_step = BaselineStep::write;
  } else if (!criteria.new_baseline.empty()) {
    verdict.findings.push_back({.message = "not written, because the report is incomplete",
                                .location = {.file = criteria.new_baseline}});
  }
  return verdict;
}

} // namespace ptxres
