#pragma once

#include "ptxres/model/kernel.h"

#include <optional>

/// From a row's bounds and settings to its launch.
namespace ptxres {

/// The least that a block asks at the row's largest launch.
Demand demand_of(const Kernel& kernel);

/// The architecture that the row's launch is for: its GPU's, which can be newer than its code's.
std::optional<Arch> launch_arch(const Kernel& kernel);

/// Of all of a row's launches, one that fails, or else the one with the lowest occupancy.
struct WorstLaunch {
  /// With each figure at its least. Nothing where occupancy is not modelled.
  std::optional<Launch> launch;
  /// With the likely size of dynamic memory, if that lowers the occupancy.
  std::optional<Launch> likely;
  Bound occupancy;
};

WorstLaunch worst_launch(const Kernel& kernel);
/// The same on one GPU, or with none, on the row's own architecture.
WorstLaunch worst_launch_on(const Kernel& kernel, const Gpu* gpu);

} // namespace ptxres
