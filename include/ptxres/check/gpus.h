#pragma once

#include "ptxres/check/judge.h"
#include "ptxres/model/catalogue.h"
#include "ptxres/model/gpu_matrix.h"

#include <span>
#include <vector>

/// Whether GPUs have code for a report's kernels.
namespace ptxres {

/// For each named GPU: `no-code-for-gpu`, `jit` and `driver-too-old`. With a reference and
/// its `diff`: `lost-gpu`.
std::vector<Finding> gpu_findings(const Report& report, const Criteria& criteria,
                                  const std::optional<Diff>& diff);

/// Only `driver-too-old`, for these GPUs.
std::vector<Finding> driver_findings(const Report& report, std::span<const Gpu> gpus,
                                     const Criteria& criteria);

/// A row with no figures, for a budget rule's selectors to match.
Kernel kernel_named(const ListedKernel& listed);

struct GpuSurvey {
  GpuMatrix matrix;
  /// The launches that a GPU has the code for, and not the room.
  std::vector<Finding> findings;
};

/// A launch is known only where the report has the row of the code that the GPU selects.
GpuSurvey survey_gpus(const Report& report, std::span<const Gpu> gpus, unsigned jobs);

} // namespace ptxres
