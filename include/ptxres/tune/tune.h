#pragma once

#include "ptxres/model/report.h"
#include "ptxres/model/tuning.h"
#include "ptxres/tools/toolbox.h"

#include <vector>

namespace ptxres {

struct Tunings {
  std::vector<Tuning> kernels;
  /// Why other rows could not be tuned.
  std::vector<Finding> findings;
};

/// Runs ptxas on each row that has PTX, measured registers and a launch, under each launch bound at
/// which its occupancy steps. The report must have kept its artifacts.
Tunings tune(const Report& report, const ToolOptions& tools);

} // namespace ptxres
