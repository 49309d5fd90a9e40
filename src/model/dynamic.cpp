#include "ptxres/model/dynamic.h"

#include "ptxres/model/launch.h"

#include <algorithm>

namespace ptxres {

bool lacks_dynamic_size(const KernelFacts& kernel, const Figures& usage) {
  return !usage[Metric::dynamic_shared_bytes] &&
         (kernel.predicted || (kernel.measured && kernel.measured->may_use_dynamic == true));
}

const Inference* inference_of(const KernelFacts& kernel) {
  return kernel.predicted && kernel.predicted->inference ? &*kernel.predicted->inference : nullptr;
}

std::uint64_t likely_excess(const Kernel& kernel) {
  const std::uint64_t least = kernel.usage[Metric::dynamic_shared_min_bytes].value_or(0);
  return lacks_dynamic_size(kernel)
             ? std::max(kernel.usage[Metric::dynamic_shared_likely_bytes].value_or(0), least) -
                   least
             : 0;
}

std::optional<Launch> likely_launch(const Kernel& kernel) {
  if (!kernel.launch || likely_excess(kernel) == 0) {
    return std::nullopt;
  }
  std::optional<Launch> launch = launch_of(kernel, likely_excess(kernel));
  return launch && launch->occupancy < kernel.launch->occupancy ? launch : std::nullopt;
}

} // namespace ptxres
