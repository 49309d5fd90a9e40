#pragma once

#include "ptxres/model/finding.h"
#include "ptxres/model/kernel.h"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

/// What the user asks of the kernels, and says of their launches.
namespace ptxres {

enum class Treatment : std::uint8_t { deny, allow };
using Treatments = std::map<Rule, Treatment>;

/// One `[[budget]]` of a budget file, or the command line's equivalent.
struct BudgetRule {
  /// A row must match one of each kind of selector that is given.
  std::vector<std::string> kernel_globs;
  std::vector<std::string> path_globs;
  std::vector<Arch> archs;

  Figures limits;
  std::optional<double> min_occupancy;
  LaunchSettings launch;
  Treatments treatments;
  std::string reason;
  /// Empty for the command line.
  Location location;
};

struct BudgetFile {
  std::vector<BudgetRule> rules;
  Treatments treatments;
  /// Indices into `rules`: by name for those that list exact kernels, and then the rest. A
  /// generated file can have a rule for each of thousands of kernels.
  std::unordered_multimap<std::string, std::size_t> rules_by_name;
  std::vector<std::size_t> other_rules;
};

void add_rule(BudgetFile& file, BudgetRule rule);

struct Policy {
  BudgetFile file;
  /// Its budgets apply as well as the file's, and its other settings replace the file's.
  BudgetRule command_line;
};

/// Whether the glob matches the whole or the end of the input's or the source's path.
bool matches_path(const std::string& glob, const KernelFacts& kernel);

/// The rules that match the kernel, in the order in which they take effect. The command line's is
/// always the last.
std::vector<const BudgetRule*> rules_for(const Policy& policy, const KernelFacts& kernel);

/// Of those rules, the ones whose limit on `metric` binds: the file's last that has one, and the
/// command line's. With no metric, the same for `min_occupancy`.
std::vector<const BudgetRule*> binding_rules(std::span<const BudgetRule* const> rules,
                                             std::optional<Metric> metric);

/// The kernel's own settings, replaced by those that the policy gives it.
LaunchSettings settings_for(const Policy& policy, const KernelFacts& kernel);

} // namespace ptxres
