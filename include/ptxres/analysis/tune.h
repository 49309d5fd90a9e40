#pragma once

#include "ptxres/analysis/analyse.h"
#include "ptxres/model/tuning.h"
#include "ptxres/ptx/module.h"

#include <string>
#include <vector>

namespace ptxres {

/// Runs ptxas on each row that has PTX, measured registers and a launch, under each launch bound at
/// which its occupancy steps. Rows that cannot be tuned get a finding in the analysis.
std::vector<Tuning> tune(Analysis& analysis, const ToolOptions& tools);

/// The PTX as nvcc would write it for `__launch_bounds__(threads, min_blocks)`, on the same lines.
std::string with_launch_bounds(std::string_view text, const ptx::Function& entry,
                               std::uint64_t threads, std::uint64_t min_blocks);

} // namespace ptxres
