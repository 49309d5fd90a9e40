#include "ptxres/check/policy.h"

#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

bool matches_path(const std::string& glob, const std::string& path) {
  return matches_glob(glob, path) || matches_glob("*/" + glob, path);
}

bool matches(const BudgetRule& rule, const Kernel& kernel, const KernelNames& names) {
  const auto any = [](const auto& selectors, const auto& test) {
    return selectors.empty() || std::ranges::any_of(selectors, test);
  };
  return any(rule.archs,
             [&](Arch arch) {
               return (kernel.arch && selects(arch, *kernel.arch)) ||
                      (kernel.target && selects(arch, *kernel.target));
             }) &&
         any(rule.path_globs,
             [&](const std::string& glob) {
               return matches_path(glob, kernel.path) || matches_path(glob, kernel.location.file);
             }) &&
         any(rule.kernel_globs,
             [&](const std::string& glob) { return matches_kernel(glob, names); });
}

std::optional<Treatment> treatment_of(const Finding& finding, const Report& report,
                                      const Policy& policy) {
  std::optional<Treatment> treatment;
  const auto consider = [&](const std::map<Rule, Treatment>& treatments) {
    // A provisional figure is one kind of lower bound.
    for (const Rule rule :
         {finding.rule == Rule::provisional ? Rule::lower_bound : finding.rule, finding.rule}) {
      treatment = treatments.contains(rule) ? treatments.at(rule) : treatment;
    }
  };
  consider(policy.file.treatments);
  if (finding.row) {
    for (const BudgetRule* rule : rules_for(policy, report.kernels[*finding.row])) {
      consider(rule->treatments);
    }
    return treatment;
  }
  for (const BudgetRule& rule : policy.file.rules) {
    if (rule.kernel_globs.empty() && rule.path_globs.empty() && rule.archs.empty()) {
      consider(rule.treatments);
    }
  }
  consider(policy.command_line.treatments);
  return treatment;
}

} // namespace

void add_rule(BudgetFile& file, BudgetRule rule) {
  const auto is_exact = [](const std::string& glob) { return !contains_any(glob, {"*", "?"}); };
  if (!rule.kernel_globs.empty() && std::ranges::all_of(rule.kernel_globs, is_exact)) {
    for (const std::string& name : rule.kernel_globs) {
      file.rules_by_name.emplace(name, file.rules.size());
    }
  } else {
    file.other_rules.push_back(file.rules.size());
  }
  file.rules.push_back(std::move(rule));
}

std::vector<const BudgetRule*> rules_for(const Policy& policy, const Kernel& kernel) {
  const BudgetFile& file = policy.file;
  if (file.rules.empty()) {
    return {&policy.command_line};
  }
  const KernelNames names = names_of(kernel.name, kernel.demangled);
  std::set<const BudgetRule*> matching;
  const auto consider = [&](std::size_t index) {
    if (matches(file.rules[index], kernel, names)) {
      matching.insert(&file.rules[index]);
    }
  };
  std::ranges::for_each(file.other_rules, consider);
  for (const std::string& name : names) {
    for (auto [rule, end] = file.rules_by_name.equal_range(name); rule != end; ++rule) {
      consider(rule->second);
    }
  }
  std::vector<const BudgetRule*> rules(matching.begin(), matching.end());
  rules.push_back(&policy.command_line);
  return rules;
}

bool has_budgets(const Policy& policy) {
  return !policy.file.rules.empty() || policy.command_line.limits != Figures() ||
         policy.command_line.min_occupancy;
}

void apply_treatments(Report& report, const Policy& policy) {
  std::vector<Finding> kept;
  for (Finding& finding : report.findings) {
    const std::optional<Treatment> treatment = treatment_of(finding, report, policy);
    finding.severity = treatment == Treatment::deny ? Severity::error : finding.severity;
    if (treatment != Treatment::allow) {
      kept.push_back(std::move(finding));
    }
  }
  report.findings = std::move(kept);
}

} // namespace ptxres
