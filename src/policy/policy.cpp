#include "ptxres/policy/policy.h"

#include "ptxres/policy/selection.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

bool matches(const BudgetRule& rule, const KernelFacts& kernel, const KernelNames& names) {
  const auto any = [](const auto& selectors, const auto& test) {
    return selectors.empty() || std::ranges::any_of(selectors, test);
  };
  return any(rule.archs,
             [&](Arch arch) {
               return (kernel.arch && selects(arch, *kernel.arch)) ||
                      (kernel.target && selects(arch, *kernel.target)) ||
                      std::ranges::count(kernel.gpus, arch, &Gpu::arch) != 0;
             }) &&
         any(rule.path_globs,
             [&](const std::string& glob) { return matches_path(glob, kernel); }) &&
         any(rule.kernel_globs,
             [&](const std::string& glob) { return matches_kernel(glob, names); });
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

bool matches_path(const std::string& glob, const KernelFacts& kernel) {
  const std::string pattern = with_forward_slashes(glob);
  const auto matches = [&](const std::string& path) {
    return matches_glob(pattern, path) || matches_glob("*/" + pattern, path);
  };
  return matches(with_forward_slashes(kernel.path)) ||
         matches(with_forward_slashes(kernel.location.file));
}

std::vector<const BudgetRule*> rules_for(const Policy& policy, const KernelFacts& kernel) {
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

std::vector<const BudgetRule*> binding_rules(std::span<const BudgetRule* const> rules,
                                             std::optional<Metric> metric) {
  std::vector<const BudgetRule*> binding;
  for (const BudgetRule* const& rule : rules) {
    if (metric ? rule->limits[*metric].has_value() : rule->min_occupancy.has_value()) {
      if (&rule != &rules.back()) {
        binding.clear();
      }
      binding.push_back(rule);
    }
  }
  return binding;
}

LaunchSettings settings_for(const Policy& policy, const KernelFacts& kernel) {
  LaunchSettings settings = kernel.settings;
  for (const BudgetRule* rule : rules_for(policy, kernel)) {
    const auto take = [&](auto field) {
      settings.*field = rule->launch.*field ? rule->launch.*field : settings.*field;
    };
    take(&LaunchSettings::block);
    take(&LaunchSettings::dynamic_shared_bytes);
    take(&LaunchSettings::cluster);
    take(&LaunchSettings::carveout);
  }
  return settings;
}

} // namespace ptxres
