#pragma once

#include "ptxres/model/report.h"
#include "ptxres/support/source_text.h"

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace ptxres {

enum class Treatment : std::uint8_t { deny, allow };

/// One `[[budget]]` of a budget file, or the command line's equivalent.
struct BudgetRule {
  /// A row must match one of each kind of selector that is given.
  std::vector<std::string> kernel_globs;
  std::vector<std::string> path_globs;
  std::vector<Arch> archs;

  Figures limits;
  std::optional<double> min_occupancy;
  std::optional<Block> block;
  std::optional<std::uint64_t> dynamic_shared_bytes;
  std::map<Rule, Treatment> treatments;
  std::string reason;
  /// Empty for the command line.
  Location location;
};

struct BudgetFile {
  std::vector<BudgetRule> rules;
  std::map<Rule, Treatment> treatments;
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

/// Throws at the line of an unknown key or a bad value.
BudgetFile read_budget_file(const SourceText& source);

/// The policy's rules that match the row, in the order in which they take effect.
std::vector<const BudgetRule*> rules_for(const Policy& policy, const Kernel& kernel);

bool has_budgets(const Policy& policy);

/// Applies `deny` and `allow`.
void apply_treatments(Report& report, const Policy& policy);

} // namespace ptxres
