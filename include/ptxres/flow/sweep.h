#pragma once

#include "ptxres/flow/memory.h"
#include "ptxres/flow/range.h"
#include "ptxres/flow/slice.h"

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

/// Runs a slice once for many threads, with a range for each value. Where `walk` finds accesses
/// that happen, a sweep covers all that can.
namespace ptxres::flow {

/// The threads whose index, and whose block's size, are in an interval for each dimension.
struct ThreadSet {
  std::array<Interval, 3> index;
  std::array<Interval, 3> size;
  Interval lane{0, warp_size - 1};
  /// Whether each thread's whole warp is in the set, so that a shuffle reads from within it.
  bool has_whole_warps = true;
};

/// What the sweeps of one slice share.
struct SweepPlan {
  const Slice* slice;
  const DynamicMemory* memory;
  /// For each register, the most bits that a step reads of it.
  std::vector<std::uint8_t> widths;
  /// For each register, whether a step writes it.
  std::vector<bool> is_written;
  /// For each block, the last one that leads back to it; `none` unless it starts a loop.
  std::vector<BlockId> loop_ends;
};

SweepPlan plan_sweeps(const Slice& slice, const DynamicMemory& memory);

struct Swept {
  /// No thread touches more dynamic memory. Nothing if an access has no bound, or the steps run
  /// out.
  std::optional<std::uint64_t> bytes;
  std::uint64_t steps = 0;
};

Swept sweep(const SweepPlan& plan, const ThreadSet& threads);

} // namespace ptxres::flow
