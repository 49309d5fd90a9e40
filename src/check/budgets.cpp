#include "ptxres/check/gpus.h"
#include "ptxres/check/rules.h"
#include "ptxres/check/treatments.h"
#include "ptxres/policy/selection.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

std::string origin_of(const BudgetRule& rule) {
  if (rule.location.file.empty()) {
    return {};
  }
  return formatted(" ({}{}{})", to_string(rule.location), rule.reason.empty() ? "" : ": ",
                   rule.reason);
}

std::string dynamic_part_of(const Kernel& kernel) {
  const Bound dynamic = bound_of(kernel, Metric::dynamic_shared_bytes);
  return (dynamic.least == 0 ? ""
                             : formatted(", with {}{} dynamic",
                                         dynamic.is_exact() ? "" : "at least ", dynamic.least)) +
         (dynamic.likely > dynamic.least
              ? formatted("; the dynamic part is likely {}", dynamic.likely.value_or(0))
              : "");
}

class BudgetChecker {
public:
  BudgetChecker(const Report& report, const Policy& policy) : report_(&report), policy_(&policy) {}

  /// Nothing if the figure is within the rule's budget.
  std::optional<Finding> check(std::size_t row, Metric metric, const BudgetRule& rule) {
    const Kernel& kernel = report_->kernels[row];
    const Bound figure = bound_of(kernel, metric);
    const std::uint64_t limit = rule.limits[metric].value_or(0);
    const Outcome outcome = outcome_for(kernel, figure, limit);
    if (outcome == Outcome::within) {
      return std::nullopt;
    }
    const std::string budget = formatted("the budget of {}{}", limit, origin_of(rule));
    Finding finding = outcome == Outcome::open ? open_finding(*report_, row, metric, figure, budget)
                      : outcome == Outcome::over ? over(row, metric, limit, budget)
                                                 : likely_over(row, metric, budget);
    finding.metric = metric;
    finding.value = outcome == Outcome::likely_over ? figure.likely : figure_of(kernel, metric);
    finding.limit = limit;
    return finding;
  }

  [[nodiscard]] std::optional<Finding> check_occupancy(std::size_t row,
                                                       const BudgetRule& rule) const {
    const Kernel& kernel = report_->kernels[row];
    const Bound& occupancy = kernel.occupancy;
    const double wanted = rule.min_occupancy.value_or(0);
    const Outcome outcome = outcome_for(kernel, rest_of(full_occupancy, occupancy),
                                        full_occupancy - occupancy_parts(wanted));
    if (outcome == Outcome::within) {
      return std::nullopt;
    }
    const std::string budget = formatted("the budget of {:.4g}%{}", wanted * 100, origin_of(rule));
    if (outcome == Outcome::open) {
      return open_finding(*report_, row, std::nullopt, occupancy, budget);
    }
    if (outcome == Outcome::likely_over) {
      return finding_at(
          *report_, row, Rule::likely_over_budget,
          formatted("occupancy is {:.4g}% with the likely {} bytes of shared memory, under {}",
                    occupancy_fraction(occupancy.likely.value_or(0)) * 100,
                    bound_of(kernel, Metric::total_shared_bytes).likely.value_or(0), budget));
    }
    const Launch& launch = kernel.launch.value();
    const std::string limiters = describe_limiters(launch);
    return finding_at(*report_, row, Rule::budget,
                      formatted("occupancy is {}{:.4g}% with blocks of {}, under {}{}{}",
                                occupancy.is_exact() ? "" : "at most ", launch.occupancy * 100,
                                launch.block, budget, limiters.empty() ? "" : "; it is limited by ",
                                limiters));
  }

private:
  /// A user who sets a guess aside has not settled the check by that.
  [[nodiscard]] Outcome outcome_for(const Kernel& kernel, Bound figure, std::uint64_t limit) const {
    if (figure.likely &&
        treatment_of(*policy_, Rule::likely_over_budget, &kernel) == Treatment::allow) {
      figure.likely.reset();
    }
    return outcome_of(figure, limit);
  }

  Finding over(std::size_t row, Metric metric, std::uint64_t limit, const std::string& budget) {
    const Kernel& kernel = report_->kernels[row];
    const Bound figure = bound_of(kernel, metric);
    std::string message = formatted("{} is {}{}, over {}{}", info_of(metric).label,
                                    figure.is_exact() ? "" : "at least ", figure.least, budget,
                                    limit == 0 ? "" : formatted(" by {}", figure.least - limit));
    if (const Layout* const layout = layout_behind(*report_, kernel, metric);
        layout != nullptr && !layout->empty()) {
      std::string& sum = sums_[layout];
      sum = sum.empty() ? describe_sum(*layout) : sum;
      message +=
          (info_of(metric).gated_as == Metric::stack_bytes ? "; its locals are " : ": ") + sum;
    }
    message += metric == Metric::total_shared_bytes ? dynamic_part_of(kernel) : "";
    return finding_at(*report_, row, Rule::budget, std::move(message));
  }

  [[nodiscard]] Finding likely_over(std::size_t row, Metric metric,
                                    const std::string& budget) const {
    const Kernel& kernel = report_->kernels[row];
    const Bound figure = bound_of(kernel, metric);
    return finding_at(
        *report_, row, Rule::likely_over_budget,
        formatted("{} is {}likely {}, which is over {}{}", info_of(metric).label,
                  figure.is_lower_bound() ? formatted("at least {} and ", figure.least) : "",
                  figure.likely.value_or(0), budget,
                  figure.reason == Reason::estimate
                      ? "; that is an estimate, and ptxas gives the real figure"
                      : furthest_access(kernel) +
                            "; --dynamic-smem or --launches gives the real size"));
  }

  const Report* report_;
  const Policy* policy_;
  /// Every kernel of a module has the same constants and globals, so each layout is described once.
  std::map<const Layout*, std::string> sums_;
};

/// The rules, and the patterns in them, that some kernel has matched.
struct Matched {
  std::set<const BudgetRule*> rules;
  std::set<const std::string*> globs;
};

void note_matches(const Kernel& kernel, const BudgetRule& rule, Matched& matched) {
  matched.rules.insert(&rule);
  for (const std::string& glob : rule.kernel_globs) {
    if (!matched.globs.contains(&glob) &&
        matches_kernel(glob, names_of(kernel.name, kernel.demangled))) {
      matched.globs.insert(&glob);
    }
  }
  for (const std::string& glob : rule.path_globs) {
    if (!matched.globs.contains(&glob) && matches_path(glob, kernel)) {
      matched.globs.insert(&glob);
    }
  }
}

/// What the options filtered out may be just what the rule is for, so that fails no gate.
std::vector<Finding> unused_parts(const BudgetRule& rule, const Matched& matched,
                                  const Selection& selection) {
  const bool may_be_filtered = !selection.kernel_globs.empty() || !selection.source_globs.empty() ||
                               (!selection.archs.empty() && !rule.archs.empty());
  std::vector<Finding> findings;
  const auto add = [&](std::string message) {
    findings.push_back({.rule = Rule::unused_budget,
                        .message = std::move(message),
                        .location = rule.location,
                        .fails_gate = !may_be_filtered});
  };
  for (const std::vector<std::string>* globs : {&rule.kernel_globs, &rule.path_globs}) {
    for (const std::string& glob : *globs) {
      if (!matched.globs.contains(&glob)) {
        add(formatted("this rule's '{}' matches no kernel", glob));
      }
    }
  }
  if (findings.empty() && !matched.rules.contains(&rule)) {
    add("this rule matches no kernel");
  }
  return findings;
}

} // namespace

BudgetChecks check_budgets(const Report& report, const Criteria& criteria) {
  BudgetChecks checks;
  const auto note = [&](std::optional<Finding> finding) {
    if (finding) {
      checks.findings.push_back(std::move(*finding));
    } else {
      ++checks.within;
    }
  };
  BudgetChecker checker(report, criteria.policy);
  Matched matched;
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    const std::vector<const BudgetRule*> rules = rules_for(criteria.policy, report.kernels[row]);
    for (const BudgetRule* rule : rules) {
      note_matches(report.kernels[row], *rule, matched);
    }
    for (const MetricInfo& info : metric_table) {
      for (const BudgetRule* rule : binding_rules(rules, info.metric)) {
        note(checker.check(row, info.metric, *rule));
      }
    }
    for (const BudgetRule* rule : binding_rules(rules, std::nullopt)) {
      note(checker.check_occupancy(row, *rule));
    }
  }
  for (const ListedKernel& listed : report.rowless) { // A rule can be there to allow it.
    Kernel kernel = kernel_named(listed);
    kernel.gpus = criteria.selection.gpus;
    for (const BudgetRule* rule : rules_for(criteria.policy, kernel)) {
      note_matches(kernel, *rule, matched);
    }
  }
  for (const BudgetRule& rule : criteria.policy.file.rules) {
    append_moving(checks.findings, unused_parts(rule, matched, criteria.selection));
  }
  return checks;
}

} // namespace ptxres
