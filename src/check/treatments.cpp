#include "ptxres/check/treatments.h"

#include <algorithm>

namespace ptxres {

std::optional<Treatment> treatment_of(const Policy& policy, Rule rule, const Kernel* kernel,
                                      Reason reason) {
  const Rule narrower = rule != Rule::lower_bound          ? rule
                        : reason == Reason::device_link    ? Rule::provisional
                        : reason == Reason::dynamic_unseen ? Rule::dynamic_unknown
                                                           : rule;
  std::optional<Treatment> treatment;
  const auto consider = [&](const Treatments& treatments) {
    for (const Rule key : {rule, narrower}) {
      treatment = treatments.contains(key) ? treatments.at(key) : treatment;
    }
  };
  consider(policy.file.treatments);
  if (kernel != nullptr) {
    for (const BudgetRule* budget : rules_for(policy, *kernel)) {
      consider(budget->treatments);
    }
    return treatment;
  }
  for (const BudgetRule& budget : policy.file.rules) {
    if (budget.kernel_globs.empty() && budget.path_globs.empty() && budget.archs.empty()) {
      consider(budget.treatments);
    }
  }
  consider(policy.command_line.treatments);
  return treatment;
}

bool denies_anywhere(const Policy& policy, std::optional<Rule> rule) {
  const auto denies = [&](const Treatments& treatments) {
    return std::ranges::any_of(treatments, [&](const auto& entry) {
      return entry.second == Treatment::deny && entry.first == rule.value_or(entry.first);
    });
  };
  return denies(policy.file.treatments) || denies(policy.command_line.treatments) ||
         std::ranges::any_of(policy.file.rules, denies, &BudgetRule::treatments);
}

Treated treated(std::vector<Finding> findings, const Report& report, const Policy& policy) {
  Treated result;
  for (Finding& finding : findings) {
    const std::optional<Treatment> treatment =
        treatment_of(policy, finding.rule, finding.row ? &report.kernels[*finding.row] : nullptr,
                     finding.reason);
    if (treatment == Treatment::deny) {
      finding.severity = Severity::error;
      finding.is_open = false;
    }
    (treatment == Treatment::allow ? result.allowed : result.kept).push_back(std::move(finding));
  }
  return result;
}

} // namespace ptxres
