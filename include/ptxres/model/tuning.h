#pragma once

#include "ptxres/model/metric.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

/// What ptxas made of a kernel under one set of launch bounds.
struct Trial {
  /// The second argument of `__launch_bounds__`; nothing for the kernel as it stands.
  std::optional<std::uint64_t> min_blocks;
  std::optional<std::uint64_t> register_cap;
  std::uint64_t registers = 0;
  std::uint64_t spill_store_bytes = 0;
  std::uint64_t spill_load_bytes = 0;
  std::uint64_t blocks_per_sm = 0;
  double occupancy = 0;
  /// Why the kernel would not assemble or run under these bounds. It then has no figures.
  std::string refusal;
};

struct Tuning {
  std::size_t row = 0;
  std::uint64_t block = 0;
  bool block_is_best = false;
  /// The kernel as it stands, then each cap from the loosest.
  std::vector<Trial> trials;
  /// The trial that is better than the first in occupancy or spills, and worse in neither.
  std::optional<std::size_t> advice;
};

} // namespace ptxres
