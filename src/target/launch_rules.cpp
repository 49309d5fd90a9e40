#include "ptxres/target/launch_rules.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

struct PoolNeed {
  std::uint64_t registers = 0;
  /// "40 + 232 + 232".
  std::string sum;
};

PoolNeed sum_of(std::span<const std::uint64_t> counts) {
  PoolNeed need;
  for (const std::uint64_t count : counts) {
    need.registers = saturating_add(need.registers, count);
    need.sum += formatted("{}{}", need.sum.empty() ? "" : " + ", count);
  }
  return need;
}

/// What the warpgroups of a block are sure to need together.
PoolNeed pool_need(std::span<const RegisterShare> groups, std::uint64_t at_entry) {
  // A warpgroup that never lowers its count keeps all that it gets.
  std::vector<std::uint64_t> kept;
  std::vector<std::uint64_t> least;
  for (const RegisterShare& share : groups) {
    kept.push_back(share.lowered_to.value_or(share.raised_to.value_or(at_entry)));
    least.push_back(share.lowered_to.value_or(at_entry));
  }
  PoolNeed worst = sum_of(kept);
  // One that gives registers back must still get them once, while the others hold their least.
  for (std::size_t group = 0; group < groups.size(); ++group) {
    std::vector<std::uint64_t> counts = least;
    counts[group] = groups[group].raised_to.value_or(counts[group]);
    worst = std::ranges::max(worst, sum_of(counts), {}, &PoolNeed::registers);
  }
  return worst;
}

} // namespace

void apply_cluster_rules(const ArchTraits& arch, const Demand& demand, const LaunchBounds& bounds,
                         Launch& launch) {
  constexpr unsigned first_with_clusters = 90;
  constexpr std::uint64_t largest_portable = 8;
  constexpr std::uint64_t largest = 16;
  if (!demand.cluster) {
    return;
  }
  const std::uint64_t size = *demand.cluster;
  launch.cluster = size == 0 ? std::nullopt : demand.cluster;
  launch.needs_non_portable_cluster = size > largest_portable && size <= largest;
  if (arch.number < first_with_clusters) {
    launch.obstacles.emplace_back("clusters need sm_90 or later");
  } else if (size > largest) {
    launch.obstacles.push_back(formatted("a cluster has at most {} blocks, not {}", largest, size));
  } else if (bounds.cluster && size != *bounds.cluster) {
    launch.obstacles.push_back(
        formatted("the kernel requires a cluster of {}, not {}", *bounds.cluster, size));
  } else if (bounds.max_cluster && size > *bounds.max_cluster) {
    launch.obstacles.push_back(formatted("its launch bounds allow a cluster of at most {}, not {}",
                                         *bounds.max_cluster, size));
  } else if (arch.cluster_blocks_per_sm == 0) {
    launch.caveats.push_back(
        formatted("the rules for clusters are checked only on sm_90, where an SM holds at most 8 "
                  "of their blocks; sm_{} may allow fewer blocks, or a smaller cluster",
                  arch.number));
  }
  if (size == 0) {
    launch.caveats.emplace_back("it must be launched in clusters, and --cluster gives their size");
  } else if (size > 2 && launch.launches()) {
    launch.caveats.emplace_back("a whole cluster must fit in one GPC, so some SMs can stay idle; "
                                "that depends on the card, and is not modelled");
  }
}

void apply_tensor_memory_rules(const ArchTraits& arch, const Demand& demand, Launch& launch) {
  if (!demand.tensor_columns) {
    launch.caveats.emplace_back(
        "it allocates tensor memory, and this input does not show how much");
  } else if (arch.tensor_columns != 0 && *demand.tensor_columns > arch.tensor_columns) {
    launch.obstacles.push_back(formatted("{} columns of tensor memory is over an SM's {}",
                                         *demand.tensor_columns, arch.tensor_columns));
  }
}

void apply_register_pool_rules(const ArchTraits& arch, const Demand& demand,
                               const LaunchBounds& bounds, Launch& launch) {
  if (!demand.register_shares) {
    return;
  }
  const std::uint64_t groups = divide_up(launch.block, warpgroup_threads);
  if (demand.register_shares->size() != groups || launch.block_is_best) {
    launch.caveats.emplace_back(
        "it uses setmaxnreg, and whether that hangs is not checked: each warpgroup's count needs "
        "the PTX, the block's shape, and roles that the thread's index decides");
    return;
  }
  // Without ptxas, the most that the bounds allow still proves a hang.
  const std::uint64_t threads = bounds.maximum.value_or(block_of(launch.block)).threads();
  const std::uint64_t at_entry =
      round_up(demand.registers.value_or(
                   std::min(bounds.max_registers.value_or(arch.registers_per_thread),
                            register_cap(arch, threads, bounds.min_blocks.value_or(1)))),
               register_step);
  const bool varies = std::ranges::any_of(*demand.register_shares, &RegisterShare::varies);
  const PoolNeed need = pool_need(*demand.register_shares, at_entry);
  launch.register_pool = formatted(
      "its warpgroups take {}{} = {} registers per thread, and the block owns {}{} x {} = {}",
      varies ? "at least " : "", need.sum, need.registers, demand.registers ? "" : "at most ",
      groups, at_entry, groups * at_entry);
  if (need.registers > groups * at_entry && launch.launches() && at_entry != 0) {
    launch.hangs = true;
    launch.obstacles.push_back("setmaxnreg waits for ever: " + launch.register_pool);
  } else if (varies) {
    launch.caveats.emplace_back(
        "a warpgroup asks for several counts, and whether their order can hang is not checked");
  }
}

Launch on_gpu(Launch launch, const Gpu& gpu, const Demand& demand) {
  constexpr std::uint64_t default_stack = 1024;
  constexpr double gibibyte = 1U << 30U;
  launch.gpu = gpu.label;
  if (!gpu.multiprocessors) {
    launch.caveats.push_back(formatted("the number of SMs in {} is not known, so neither is the "
                                       "stack's memory nor the cooperative grid",
                                       gpu.label));
    return launch;
  }
  if (const std::optional<std::uint64_t> stack = demand.stack_bytes;
      stack && *stack <= stack_limit) {
    launch.stack_reserved_bytes =
        *stack <= default_stack
            ? 0
            : *stack * traits_of(gpu.arch).warps_per_sm * warp_size * *gpu.multiprocessors;
  }
  if (gpu.memory_bytes && launch.stack_reserved_bytes > gpu.memory_bytes) {
    launch.obstacles.push_back(
        formatted("the driver reserves {:.1f} GiB for its stack, and {} has {:.0f}",
                  static_cast<double>(launch.stack_reserved_bytes.value_or(0)) / gibibyte,
                  gpu.label, static_cast<double>(*gpu.memory_bytes) / gibibyte));
    launch.blocks_per_sm = launch.warps_per_sm = 0;
    launch.occupancy = 0;
    launch.to_gain = launch.to_lose = {};
  }
  if (launch.launches() && !demand.cluster) {
    launch.max_cooperative_grid = launch.blocks_per_sm * *gpu.multiprocessors;
  }
  return launch;
}

} // namespace ptxres
