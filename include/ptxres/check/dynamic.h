#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/report.h"

#include <optional>
#include <vector>

/// What a gate makes of dynamic shared memory that is inferred or recorded, and not given outright.
namespace ptxres {

/// A launch that gives less than the kernel must touch.
std::optional<Finding> too_small_finding(const Report& report, std::size_t row);

/// For a budget on the total or the dynamic size that no sure figure is over: why it may be all the
/// same.
std::optional<Finding> dynamic_doubt(const Report& report, std::size_t row, Metric metric,
                                     std::uint64_t limit);

/// Whether the inferred sizes of two rows were found in the same way, so that a difference between
/// them is one between the kernels.
bool inferences_compare(const Kernel& before, const Kernel& after);

constexpr bool is_dynamic_figure(Metric metric) {
  return metric == Metric::total_shared_bytes ||
         info_of(metric).gated_as == Metric::dynamic_shared_bytes;
}

/// The change in the total, the dynamic size or an inferred one. What ptxres has only learned since
/// `before` is no change, and of figures that show one growth, all but one `repeats`.
MetricChange dynamic_change(const Kernel& before, const Kernel& after, Metric metric);

} // namespace ptxres
