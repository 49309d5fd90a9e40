#pragma once

#include "ptxres/target/gpu.h"
#include "ptxres/target/occupancy.h"

#include <span>
#include <string>

/// What decides a launch beside the registers, warps and shared memory of one SM.
namespace ptxres {

/// Each of these adds its obstacles and its caveats to a launch whose block is chosen.
void apply_cluster_rules(const ArchTraits& arch, const Demand& demand, const LaunchBounds& bounds,
                         Launch& launch);
void apply_tensor_memory_rules(const ArchTraits& arch, const Demand& demand, Launch& launch);
void apply_register_pool_rules(const ArchTraits& arch, const Demand& demand,
                               const LaunchBounds& bounds, Launch& launch);

/// The launch with what follows from the GPU's size: the stack's memory, and the cooperative grid.
Launch on_gpu(Launch launch, const Gpu& gpu, const Demand& demand);

inline constexpr std::uint64_t stack_limit = std::uint64_t{512} * 1024;
inline constexpr std::uint64_t warpgroup_threads = 128;

} // namespace ptxres
