#pragma once

#include "ptxres/check/judge.h"

#include <optional>
#include <vector>

/// The checks that `judge` is made of. Each returns its findings, at their default severities.
namespace ptxres {

/// Each hardware limit that is passed, and each launch that cannot succeed.
std::vector<Finding> hardware_findings(const Report& report);

/// Each budget that is passed, that cannot be checked, or that matches nothing.
std::vector<Finding> budget_findings(const Report& report, const Policy& policy);

/// What a gate makes of a diff: regressions, figures that became unknown, gains, other kernels.
std::vector<Finding> regression_findings(const Reference& before, const Report& after,
                                         const Diff& diff);

/// What a reader of any diff must know: pairs that are not plain, and a change of toolchain.
std::vector<Finding> pairing_findings(const Report& before, const Report& after, const Diff& diff);

/// For a check of `metric` that passed at `limit`: why that pass cannot be trusted, if it cannot.
std::optional<Finding> doubt_about(const Report& report, std::size_t row, Metric metric,
                                   std::uint64_t limit);
/// The warning for a check of `metric` that passed, if the figure that it passed on can be higher.
std::optional<Finding> caveat_for(const Report& report, std::size_t row, Metric metric);

} // namespace ptxres
