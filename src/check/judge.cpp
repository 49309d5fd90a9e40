#include "ptxres/check/judge.h"

#include "ptxres/check/gpus.h"
#include "ptxres/check/rules.h"
#include "ptxres/check/treatments.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

namespace ptxres {
namespace {

bool is_diff(const Criteria& criteria) {
  return criteria.question == Question::changed || criteria.question == Question::regressed;
}

bool has_budgets(const Policy& policy) {
  return !policy.file.rules.empty() || policy.command_line.limits != Figures() ||
         policy.command_line.min_occupancy;
}

/// Whether the run holds figures to something: a budget, or other figures.
bool checks_figures(const Criteria& criteria) {
  if (criteria.question == Question::fits) {
    return has_budgets(criteria.policy) || criteria.reference;
  }
  return criteria.question == Question::regressed || criteria.question == Question::runs ||
         (criteria.question == Question::changed &&
          denies_anywhere(criteria.policy, Rule::regression));
}

bool is_gate(const Criteria& criteria) {
  return checks_figures(criteria) || denies_anywhere(criteria.policy, std::nullopt);
}

/// A gate cannot pass without what is omitted, unless it allows that. Any other run only warns.
std::vector<Finding> omission_findings(const Report& report, const Criteria& criteria) {
  const bool needs_all = checks_figures(criteria) || !criteria.new_baseline.empty();
  std::vector<Finding> findings;
  for (const Omission& omission : report.omissions) {
    const std::optional<Treatment> treatment =
        treatment_of(criteria.policy, omission.rule, nullptr);
    const bool refused =
        treatment != Treatment::allow && (needs_all || (is_gate(criteria) && !treatment));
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
  if (report.unsaved_rows != 0 && (needs_all || is_gate(criteria))) {
    findings.push_back({.rule = Rule::unknown_figure,
                        .message = formatted(
                            "a report that was saved with --top lacks {}, so a gate cannot use it",
                            counted(report.unsaved_rows, "row"))});
  }
  return findings;
}

/// What was wrong with the old code is history; that it could not be read is not.
std::vector<Finding> reference_findings(const Criteria& criteria, std::span<const Finding> known) {
  const Reference& reference = criteria.reference.value();
  std::vector<Finding> findings;
  for (const Finding& finding : reference.report.observations) {
    if (finding.is_open || (is_diff(criteria) && info_of(finding.rule).kind == RuleKind::message)) {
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

/// A guess that was as bad when the baseline was written is no news to a run that only compares.
void excuse_recorded_guesses(const Report& report, const Report& baseline,
                             std::span<Finding> findings) {
  std::set<std::string> recorded;
  for (const Kernel& kernel : baseline.kernels) {
    if (kernel.occupancy.likely == 0) {
      recorded.insert(stable_name(kernel.name) + arch_label(kernel.arch));
    }
  }
  for (Finding& finding : findings) {
    if (finding.rule == Rule::likely_cannot_launch) {
      const Kernel& kernel = report.kernels[finding.row.value()];
      finding.fails_gate = !recorded.contains(stable_name(kernel.name) + arch_label(kernel.arch));
    }
  }
}

/// Gives the findings their final severities, and adds them to the verdict.
void settle(std::vector<Finding> findings, const Report& report, const Criteria& criteria,
            Verdict& verdict) {
  const bool only_informs =
      criteria.question == Question::changed &&
      treatment_of(criteria.policy, Rule::regression, nullptr) != Treatment::deny;
  const bool in_gate = is_gate(criteria);
  for (Finding& finding : findings) {
    finding.severity = finding.fails_gate && in_gate ? Severity::error : finding.severity;
    if (only_informs && !finding.is_open) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
  }
  Treated sorted = treated(std::move(findings), report, criteria.policy);
  append_moving(verdict.findings, std::move(sorted.kept));
  for (Finding& finding : sorted.allowed) {
    verdict.tally.allowed += finding.severity == Severity::error ? 1 : 0;
    if (info_of(finding.rule).kind != RuleKind::verdict) {
      verdict.allowed.push_back(std::move(finding));
    }
  }
}

/// Adds the comparison with the baseline or the old side. A diff's table shows the lesser findings
/// anyway, so they become remarks.
void judge_changes(const Report& report, const Criteria& criteria, Verdict& verdict) {
  const Reference& reference = criteria.reference.value();
  const Diff& diff = verdict.diff.value();
  const bool binds = checks_figures(criteria);
  std::vector<Finding> changes = regression_findings(reference, report, diff);
  if (binds) {
    verdict.tally.within += diff.within;
  } else if (!denies_anywhere(criteria.policy, Rule::lower_bound)) {
    std::erase_if(changes, std::mem_fn(&Finding::is_open));
  } else {
    std::erase_if(changes, [](const Finding& finding) {
      return info_of(finding.rule).kind == RuleKind::unanswered;
    });
  }
  std::vector<Finding> earlier = std::exchange(verdict.findings, {});
  settle(std::move(changes), report, criteria, verdict);
  for (Finding& finding : std::exchange(verdict.findings, std::move(earlier))) {
    const bool is_remark =
        is_diff(criteria) && finding.severity < (binds ? Severity::warning : Severity::error);
    (is_remark ? verdict.remarks : verdict.findings).push_back(std::move(finding));
  }
  settle(pairing_findings(reference.report, report, diff), report, criteria, verdict);
}

void count(const Finding& finding, Tally& tally) {
  if (finding.is_open) {
    ++tally.open;
    tally.status = Status::unanswered;
  } else if (finding.severity == Severity::error) {
    ++(finding.rule == Rule::lower_bound ? tally.open : tally.over);
    tally.status = tally.status == Status::unanswered ? tally.status : Status::failed;
  }
}

} // namespace

Verdict judge(const Report& report, const Criteria& criteria, std::vector<Finding> more) {
  std::vector<Finding> findings = report.observations;
  append_moving(findings, omission_findings(report, criteria));
  append_moving(findings, std::move(more));
  if (!criteria.new_baseline.empty() &&
      std::ranges::count(findings, Rule::ptxas_unavailable, &Finding::rule) != 0) {
    findings.push_back({.rule = Rule::tool_failed,
                        .message = "without ptxas it would guard no registers, stack or spills; "
                                   "give --static if that is what you want",
                        .location = {.file = criteria.new_baseline}});
  }
  const bool is_complete = std::ranges::none_of(findings, &Finding::is_open);
  Verdict verdict;
  if (const std::optional<Reference>& reference = criteria.reference) {
    verdict.diff = compare(reference->report, report, reference->tolerances, is_diff(criteria));
  }
  append_moving(findings, gpu_findings(report, criteria, verdict.diff));
  Tally& tally = verdict.tally;
  if (criteria.question == Question::fits || (is_diff(criteria) && is_gate(criteria))) {
    findings = with_breaches(std::move(findings), report);
  }
  if (criteria.question == Question::fits) {
    BudgetChecks budgets = check_budgets(report, criteria);
    append_moving(findings, std::move(budgets.findings));
    tally.within = budgets.within;
  } else if (criteria.question == Question::linted) {
    tally.within = report.kernels.size();
  }
  if (criteria.reference) {
    if (!has_budgets(criteria.policy)) {
      excuse_recorded_guesses(report, criteria.reference->report, findings);
    }
    append_moving(findings, reference_findings(criteria, findings));
  }
  settle(std::move(findings), report, criteria, verdict);
  if (criteria.reference) {
    judge_changes(report, criteria, verdict);
  }
  if (!criteria.new_baseline.empty() && !criteria.rewrites_reference && !is_complete) {
    verdict.findings.push_back({.message = "not written, because the report is incomplete",
                                .location = {.file = criteria.new_baseline}});
  }

  if (tally.within + (checks_figures(criteria) ? tally.allowed : 0) != 0 ||
      denies_anywhere(criteria.policy, std::nullopt)) {
    tally.status = Status::passed;
  }
  for (const Finding& finding : verdict.findings) {
    count(finding, tally);
  }
  if (criteria.rewrites_reference) {
    // Overwriting the baseline that a run has just failed against would let a retry pass.
    const bool passed = exit_code_of(tally.status) == ExitCode::passed;
    verdict.baseline_step = passed ? BaselineStep::tighten : BaselineStep::none;
  } else if (!criteria.new_baseline.empty() && is_complete) {
    verdict.baseline_step = BaselineStep::write;
  }
  return verdict;
}

Verdict with_failure(Verdict verdict, Finding failure) {
  count(verdict.findings.emplace_back(std::move(failure)), verdict.tally);
  return verdict;
}

ExitCode exit_code_of(Status status) {
  return status == Status::unanswered ? ExitCode::unanswered
         : status == Status::failed   ? ExitCode::failed
                                      : ExitCode::passed;
}

bool needs_ptxas(const Criteria& criteria) {
  constexpr std::array only_measured{
      Metric::registers,   Metric::barriers,          Metric::code_bytes,      Metric::frame_bytes,
      Metric::stack_bytes, Metric::spill_store_bytes, Metric::spill_load_bytes};
  constexpr std::array from_ptxas{Rule::spills, Rule::performance, Rule::toolchain_warning,
                                  Rule::toolchain_note, Rule::prediction_mismatch};
  const Policy& policy = criteria.policy;
  const auto budgets_one = [&](const BudgetRule& rule) {
    return rule.min_occupancy || std::ranges::any_of(only_measured, [&](Metric metric) {
             return rule.limits[metric].has_value();
           });
  };
  return !criteria.new_baseline.empty() || (criteria.reference && checks_figures(criteria)) ||
         (criteria.question == Question::fits &&
          (budgets_one(policy.command_line) ||
           std::ranges::any_of(policy.file.rules, budgets_one))) ||
         std::ranges::any_of(from_ptxas, [&](Rule rule) { return denies_anywhere(policy, rule); });
}

} // namespace ptxres
