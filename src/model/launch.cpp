#include "ptxres/model/launch.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/target/launch_rules.h"

#include <algorithm>

namespace ptxres {
namespace {

std::optional<Launch> worse_of(std::optional<Launch> first, std::optional<Launch> second) {
  if (!first || !second) {
    return first ? std::move(first) : std::move(second);
  }
  const bool needs_opt_in = first->needs_opt_in || second->needs_opt_in;
  const bool needs_attribute =
      first->needs_non_portable_cluster || second->needs_non_portable_cluster;
  Launch& worse = std::pair(second->launches(), second->occupancy) <
                          std::pair(first->launches(), first->occupancy)
                      ? *second
                      : *first;
  worse.needs_opt_in = needs_opt_in;
  worse.needs_non_portable_cluster = needs_attribute;
  return std::move(worse);
}

/// The demand of the `index`th of the row's launches.
Demand demand_at(const Kernel& kernel, const LaunchSettings& settings, std::size_t index) {
  Demand demand = demand_of(kernel);
  const std::optional<std::uint64_t> largest = kernel.usage[Metric::dynamic_shared_bytes];
  if (largest && settings.dynamic_shared_bytes) {
    demand.shared_bytes -= std::min(demand.shared_bytes, *largest - *settings.dynamic_shared_bytes);
  } else if (!kernel.launches.empty() && !kernel.usage[Metric::shared_bytes]) {
    demand.shared_bytes = kernel.launches[index].total_shared_bytes.value_or(demand.shared_bytes);
  }
  demand.cluster = settings.cluster ? settings.cluster : demand.cluster;
  return demand;
}

} // namespace

Demand demand_of(const Kernel& kernel) {
  const bool allocates_tensor_memory =
      kernel.predicted ? kernel.predicted->allocates_tensor_memory
                       : kernel.measured && kernel.measured->allocates_tensor_memory;
  // An estimate of barriers or of the stack can be too high, which would spoil an upper bound.
  Demand demand{.registers = kernel.usage[Metric::registers],
                .shared_bytes = gated_figure(kernel, Metric::total_shared_bytes).value_or(0),
                .barriers = measured_figure(kernel, Metric::barriers).value_or(0),
                .stack_bytes = is_estimated(kernel, Metric::stack_bytes)
                                   ? std::nullopt
                                   : gated_figure(kernel, Metric::stack_bytes),
                .cluster =
                    kernel.settings.cluster ? kernel.settings.cluster : kernel.bounds.cluster,
                .carveout = kernel.settings.carveout};
  for (const LaunchRecord& record : kernel.launches) {
    demand.cluster = demand.cluster ? demand.cluster : record.cluster;
  }
  if (!demand.cluster && kernel.bounds.needs_cluster) {
    demand.cluster = 0;
  }
  if (allocates_tensor_memory || kernel.usage[Metric::tensor_memory_columns]) {
    demand.tensor_columns = kernel.usage[Metric::tensor_memory_columns];
  }
  // ptxas drops setmaxnreg where it cannot honour it, and only the cubin shows that.
  const std::optional<bool> is_kept =
      kernel.measured ? kernel.measured->reallocates_registers : std::nullopt;
  if (kernel.predicted && is_kept != false) {
    demand.register_shares = kernel.predicted->register_shares;
  } else if (is_kept == true) {
    demand.register_shares.emplace();
  }
  return demand;
}

std::optional<Arch> launch_arch(const Kernel& kernel) {
  const auto gpu =
      std::ranges::find(kernel.gpus, kernel.launch ? kernel.launch->gpu : "", &Gpu::label);
  return gpu != kernel.gpus.end() ? gpu->arch : kernel.arch;
}

std::optional<Launch> launch_on(const Kernel& kernel, const Gpu* gpu,
                                std::uint64_t more_shared_bytes) {
  const std::optional<Arch> arch = gpu != nullptr ? gpu->arch : kernel.arch;
  if (!arch || !models_occupancy(*arch)) {
    return std::nullopt;
  }
  std::optional<Launch> worst;
  for (std::size_t index = 0; const LaunchSettings& settings : launches_of(kernel)) {
    Demand demand = demand_at(kernel, settings, index++);
    demand.shared_bytes = saturating_add(demand.shared_bytes, more_shared_bytes);
    Launch launch = plan_launch(*arch, demand, kernel.bounds, settings.block);
    worst = worse_of(std::move(worst),
                     gpu != nullptr ? on_gpu(std::move(launch), *gpu, demand) : std::move(launch));
  }
  Launch& launch = worst.value();
  if (kernel.limits[Metric::shared_bytes] &&
      gated_figure(kernel, Metric::shared_bytes) > kernel.limits[Metric::shared_bytes]) {
    return Launch{.block = launch.block,
                  .block_is_best = launch.block_is_best,
                  .max_block = launch.max_block,
                  .limiters = {Limiter::shared_memory},
                  .obstacles = {"its static shared memory is over the limit"}};
  }
  if (is_estimated(kernel, Metric::stack_bytes) &&
      kernel.usage[Metric::stack_bytes] > stack_limit) {
    launch.caveats.emplace_back("its estimated stack is over the limit of 512 KiB; only ptxas can "
                                "tell whether the real one is");
  }
  if (kernel.lower_bounds.has(Metric::tensor_memory_columns)) {
    launch.upper_bound = true;
    launch.caveats.emplace_back(
        "a block may hold several of its tensor-memory allocations at once, which is not checked");
  }
  launch.upper_bound |= kernel.lower_bounds.has(Metric::total_shared_bytes) ||
                        kernel.lower_bounds.has(Metric::registers);
  return worst;
}

std::optional<Launch> launch_of(const Kernel& kernel, std::uint64_t more_shared_bytes) {
  std::optional<Launch> worst =
      kernel.gpus.empty() ? launch_on(kernel, nullptr, more_shared_bytes) : std::nullopt;
  for (const Gpu& gpu : kernel.gpus) {
    worst = worse_of(std::move(worst), launch_on(kernel, &gpu, more_shared_bytes));
  }
  return worst;
}

} // namespace ptxres
