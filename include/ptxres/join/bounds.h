#pragma once

#include "ptxres/model/kernel.h"

/// Where the readers' raw facts become bounds. Nothing after the join looks at those facts to tell
/// how sure a figure is.
namespace ptxres {

/// Whether the halves disagree on a figure that is predicted exactly, with no known cause.
bool is_mismatch(const KernelFacts& kernel, const Difference& difference);

/// For a figure that the code alone decides. `assessed` must have its usage and its differences.
Bound code_bound(const KernelFacts& kernel, const Assessment& assessed, Metric metric);

/// One way in which a kernel is launched, and its shared memory then.
struct SizedLaunch {
  LaunchSettings settings;
  Bound dynamic;
  Bound total;
};

/// One for each of `launches_of`. `assessed` must have the bounds that the code decides.
std::vector<SizedLaunch> sized_launches(const KernelFacts& kernel, const Assessment& assessed);

void set_bound(Assessment& assessed, Metric metric, const Bound& bound);

} // namespace ptxres
