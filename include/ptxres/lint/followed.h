#pragma once

#include "ptxres/flow/extent.h"
#include "ptxres/lint/lint.h"

#include <map>
#include <set>
#include <tuple>
#include <vector>

/// The lint rules that follow addresses.
namespace ptxres {

/// A function with its callees in line, and where its shared variables lie.
struct Followed {
  const ptx::Function* root;
  flow::Slice slice;
  flow::DynamicMemory memory;
};

/// `out-of-bounds`, `misaligned` and `unaligned-variable`.
class AccessChecker {
public:
  AccessChecker(const LintInput& input, std::vector<Finding>& findings);

  /// Each of these returns whether it came to the end of the code.
  /// The addresses that are the same for every thread, on every path.
  bool check_constants(const Followed& code, const LaunchSettings& launch);
  /// Those of each thread of the launch's block; without a block, of the first thread of any.
  bool check_threads(const Followed& code, const LaunchSettings& launch);

private:
  struct Site;
  bool check_bounds(const Site& site, const LaunchSettings& launch);
  void check_alignment(const Site& site);
  void report(const Site& site, Rule rule, const std::string& fault, unsigned lane);

  const LintInput* input_;
  std::vector<Finding>* findings_;
  /// Where each variable, by name and line, lies in the kernels that have it.
  std::map<std::pair<std::string, std::uint32_t>, std::set<std::uint64_t>> addresses_;
  std::set<std::tuple<Rule, ptx::VariableId, std::uint32_t>> reported_;
};

/// `bank-conflict`, for the worst warp at each source line.
class BankChecker {
public:
  explicit BankChecker(const LintInput& input) : input_(&input) {}

  /// Returns whether it came to the end of the code.
  bool check(const Followed& code, const flow::Threads& threads);
  [[nodiscard]] std::vector<Finding> findings() const;

private:
  const LintInput* input_;
  std::map<std::pair<const ptx::Function*, std::string>, Finding> worst_;
};

} // namespace ptxres
