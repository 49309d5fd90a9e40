#include "ptxres/join/launch.h"

#include "ptxres/join/bounds.h"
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

WorstLaunch worse_of(WorstLaunch first, WorstLaunch second) {
  if (!first.launch || !second.launch) {
    return first.launch ? std::move(first) : std::move(second);
  }
  WorstLaunch worse{worse_of(std::move(first.launch), std::move(second.launch)),
                    worse_of(std::move(first.likely), std::move(second.likely)),
                    smaller_of(first.occupancy, second.occupancy)};
  if (worse.likely && worse.likely->occupancy >= worse.launch.value().occupancy) {
    worse.likely.reset();
  }
  return worse;
}

/// The least occupancy that the planned launch can have, and why that is less than planned.
std::pair<double, Reason> least_occupancy(const Kernel& kernel, Arch arch, Demand demand,
                                          const Bound& shared, const Launch& planned) {
  const ArchTraits& traits = traits_of(arch);
  const Bound registers = bound_of(kernel, Metric::registers);
  if (!registers.most || !shared.most) {
    return {0, std::max(registers.reason, shared.reason)};
  }
  if (!is_known(arch)) {
    return {0, Reason::not_modelled};
  }
  // Each unknown in turn is given its worst value, and the last that costs anything is the reason.
  std::pair least{planned.occupancy, Reason::none};
  const auto consider = [&](Reason reason, std::uint64_t threads, std::uint64_t most_blocks) {
    const std::uint64_t blocks = std::min(most_blocks, resident_blocks(traits, demand, threads));
    if (const double occupancy = occupancy_of(traits, blocks, threads); occupancy < least.first) {
      least = {occupancy, std::max(least.second, reason)};
    }
  };
  demand.registers = registers.most;
  demand.shared_bytes = *shared.most;
  consider(std::max(registers.reason, shared.reason), planned.block, traits.blocks_per_sm);
  const Bound columns = bound_of(kernel, Metric::tensor_memory_columns);
  demand.barriers = bound_of(kernel, Metric::barriers).most.value_or(named_barriers);
  demand.tensor_columns = columns.most.value_or(traits.tensor_columns);
  consider(columns.is_lower_bound() ? columns.reason : Reason::limiter, planned.block,
           traits.blocks_per_sm);
  if (demand.cluster && traits.cluster_blocks_per_sm == 0) {
    consider(Reason::not_modelled, planned.block, 1);
  }
  for (std::uint64_t threads = warp_size; planned.block_is_best && threads <= planned.max_block;
       threads += warp_size) {
    consider(Reason::block_size, threads, traits.blocks_per_sm);
  }
  return least;
}

/// A library such as CUB has a launch for each architecture's tuning, and picks one at run time. So
/// where the launch bounds allow some sites and not others, those others are for other builds.
bool drop_sites_of_other_builds(const Kernel& kernel, std::vector<SizedLaunch>& launches) {
  const auto is_forbidden = [&](const SizedLaunch& launch) {
    return kernel.bounds.maximum && launch.settings.block &&
           launch.settings.block->threads() > kernel.bounds.maximum->threads();
  };
  const auto sites = std::span(launches).first(static_cast<std::size_t>(
      std::ranges::count(kernel.launches, Recorder::host, &LaunchRecord::source)));
  return !has_run(kernel) && !std::ranges::all_of(sites, is_forbidden) &&
         std::erase_if(launches, is_forbidden) != 0;
}

/// `demand` is the row's.
WorstLaunch plan_one(const Kernel& kernel, Arch arch, const Gpu* gpu, Demand demand,
                     const SizedLaunch& sized) {
  demand.cluster = sized.settings.cluster ? sized.settings.cluster : demand.cluster;
  const auto plan = [&](std::uint64_t shared_bytes) {
    demand.shared_bytes = shared_bytes;
    Launch launch = plan_launch(arch, demand, kernel.bounds, sized.settings.block);
    return gpu != nullptr ? on_gpu(std::move(launch), *gpu, demand) : launch;
  };
  Launch launch = plan(sized.total.least);
  std::optional<Launch> likely;
  if (sized.total.likely > sized.total.least) {
    launch.to_gain = {}; // A gain at the least size would not be real.
    likely = plan(sized.total.likely.value_or(0));
    likely = likely->occupancy < launch.occupancy ? likely : std::nullopt;
  }
  const auto [least, reason] = least_occupancy(kernel, arch, demand, sized.total, launch);
  const Bound occupancy =
      between(occupancy_parts(least), occupancy_parts(launch.occupancy), reason,
              likely ? std::optional(occupancy_parts(likely->occupancy)) : std::nullopt);
  return {std::move(launch), std::move(likely), occupancy};
}

} // namespace

Demand demand_of(const Kernel& kernel) {
  const auto least = [&](Metric metric) {
    return kernel.usage[metric] ? std::optional(bound_of(kernel, metric).least) : std::nullopt;
  };
  Demand demand{.registers = least(Metric::registers),
                .shared_bytes = bound_of(kernel, Metric::total_shared_bytes).least,
                .barriers = bound_of(kernel, Metric::barriers).least,
                .stack_bytes = bound_of(kernel, Metric::stack_bytes).reason == Reason::estimate
                                   ? std::nullopt
                                   : least(Metric::stack_bytes),
                .cluster =
                    kernel.settings.cluster ? kernel.settings.cluster : kernel.bounds.cluster,
                .carveout = kernel.settings.carveout,
                .register_shares = register_shares_of(kernel)};
  for (const LaunchRecord& record : kernel.launches) {
    demand.cluster = demand.cluster ? demand.cluster : record.cluster;
  }
  if (!demand.cluster && kernel.bounds.needs_cluster) {
    demand.cluster = 0;
  }
  if (allocates_tensor_memory(kernel) || kernel.usage[Metric::tensor_memory_columns]) {
    demand.tensor_columns = kernel.usage[Metric::tensor_memory_columns];
  }
  return demand;
}

std::optional<Arch> launch_arch(const Kernel& kernel) {
  const auto gpu =
      std::ranges::find(kernel.gpus, kernel.launch ? kernel.launch->gpu : "", &Gpu::label);
  return gpu != kernel.gpus.end() ? gpu->arch : kernel.arch;
}

WorstLaunch worst_launch_on(const Kernel& kernel, const Gpu* gpu) {
  const std::optional<Arch> arch = gpu != nullptr ? gpu->arch : kernel.arch;
  if (!arch || !models_occupancy(*arch)) {
    return {};
  }
  const Demand demand = demand_of(kernel);
  std::vector<SizedLaunch> launches = sized_launches(kernel, kernel);
  const bool has_other_sites = drop_sites_of_other_builds(kernel, launches);
  WorstLaunch worst;
  for (const SizedLaunch& sized : launches) {
    worst = worse_of(std::move(worst), plan_one(kernel, *arch, gpu, demand, sized));
  }
  Launch& launch = worst.launch.value();
  if (const std::optional<std::uint64_t> limit = kernel.limits[Metric::shared_bytes];
      limit && outcome_of(bound_of(kernel, Metric::shared_bytes), *limit) == Outcome::over) {
    return {.launch = Launch{.block = launch.block,
                             .block_is_best = launch.block_is_best,
                             .max_block = launch.max_block,
                             .limiters = {Limiter::shared_memory},
                             .obstacles = {"its static shared memory is over the limit"}},
            .occupancy = exactly(0)};
  }
  if (outcome_of(bound_of(kernel, Metric::stack_bytes), stack_limit) == Outcome::likely_over) {
    launch.caveats.emplace_back("its estimated stack is over the limit of 512 KiB; only ptxas can "
                                "tell whether the real one is");
  }
  if (has_other_sites) {
    launch.caveats.emplace_back("host code also launches it with a block that its launch bounds "
                                "forbid, which fails unless it is meant for another architecture");
  }
  if (bound_of(kernel, Metric::tensor_memory_columns).reason == Reason::allocations) {
    launch.caveats.emplace_back(
        "a block may hold several of its tensor-memory allocations at once, which is not checked");
  }
  return worst;
}

WorstLaunch worst_launch(const Kernel& kernel) {
  WorstLaunch worst = kernel.gpus.empty() ? worst_launch_on(kernel, nullptr) : WorstLaunch();
  for (const Gpu& gpu : kernel.gpus) {
    worst = worse_of(std::move(worst), worst_launch_on(kernel, &gpu));
  }
  return worst;
}

} // namespace ptxres
