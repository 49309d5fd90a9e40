#include "ptxres/check/gate.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/parallel.h"

#include <algorithm>
#include <span>

namespace ptxres {
namespace {

void plan_row(Kernel& kernel, const Policy& policy) {
  for (const BudgetRule* rule : rules_for(policy, kernel)) {
    kernel.block = rule->block ? rule->block : kernel.block;
    if (rule->dynamic_shared_bytes) {
      set_dynamic_shared(kernel, rule->dynamic_shared_bytes);
    }
  }
  if (!kernel.arch || !models_occupancy(*kernel.arch)) {
    return;
  }
  Launch launch = plan_launch(*kernel.arch, demand_of(kernel), kernel.bounds, kernel.block);
  launch.upper_bound |= kernel.lower_bounds.has(Metric::total_shared_bytes) ||
                        kernel.lower_bounds.has(Metric::registers);
  if (kernel.limits[Metric::shared_bytes] &&
      kernel.usage[Metric::shared_bytes] > kernel.limits[Metric::shared_bytes]) {
    launch = {.block = launch.block,
              .block_is_best = launch.block_is_best,
              .max_block = launch.max_block,
              .limiters = {Limiter::shared_memory},
              .obstacles = {"its static shared memory is over the limit"}};
  }
  kernel.launch = std::move(launch);
}

} // namespace

void plan_launches(Report& report, const Policy& policy, unsigned jobs) {
  constexpr std::size_t batch = 1024;
  const std::span<Kernel> kernels = report.kernels;
  parallel_for(divide_up(kernels.size(), batch), jobs, [&](std::size_t turn) {
    for (Kernel& kernel :
         kernels.subspan(turn * batch, std::min(batch, kernels.size() - (turn * batch)))) {
      plan_row(kernel, policy);
    }
  });
}

} // namespace ptxres
