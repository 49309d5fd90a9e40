#pragma once

#include "ptxres/check/judge.h"

#include <optional>
#include <vector>

/// The checks that `judge` is made of. Each returns its findings, at their default severities.
namespace ptxres {

/// Each hardware limit that is exceeded, and each launch that cannot succeed or likely will not.
std::vector<Finding> hardware_findings(const Report& report);

/// One of those: a launch in host code that asks for more than the program opts in to.
std::optional<Finding> missing_opt_in(const Report& report, std::size_t row);

struct BudgetChecks {
  /// One for each check that is not within, and for each rule or pattern that matches nothing.
  std::vector<Finding> findings;
  std::uint64_t within = 0;
};

BudgetChecks check_budgets(const Report& report, const Criteria& criteria);

/// What a gate makes of a diff: regressions, open checks, gains, other kernels.
std::vector<Finding> regression_findings(const Reference& before, const Report& after,
                                         const Diff& diff);

/// What a reader of any diff must know: pairs that are not plain, and a change of toolchain.
std::vector<Finding> pairing_findings(const Report& before, const Report& after, const Diff& diff);

/// For a check that `figure` leaves open, on a metric or else on occupancy. The message names the
/// step that would settle it. `limit` is in words: "the budget of 4096".
Finding open_finding(const Report& report, std::size_t row, std::optional<Metric> metric,
                     const Bound& figure, std::string_view limit);

/// "; st.shared.f32 at k.cu:12 reaches furthest", or nothing.
std::string furthest_access(const Kernel& kernel);

} // namespace ptxres
