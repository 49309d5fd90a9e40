#pragma once

#include "ptxres/model/kernel.h"

#include <optional>

/// From a row's figures and settings to its launch.
namespace ptxres {

/// What a block asks at the row's largest launch.
Demand demand_of(const Kernel& kernel);

/// The architecture that the row's launch is for: its GPU's, which can be newer than its code's.
std::optional<Arch> launch_arch(const Kernel& kernel);

/// Of all its launches, one that fails, or else the one with the lowest occupancy. Nothing where
/// occupancy is not modelled. `more_shared_bytes` is added to each block's.
std::optional<Launch> launch_of(const Kernel& kernel, std::uint64_t more_shared_bytes = 0);
/// The same on one GPU, or with none, on the row's own architecture.
std::optional<Launch> launch_on(const Kernel& kernel, const Gpu* gpu,
                                std::uint64_t more_shared_bytes = 0);

} // namespace ptxres
