#pragma once

#include "ptxres/flow/slice.h"
#include "ptxres/flow/warp.h"

#include <cstdint>
#include <functional>

/// Runs a slice for each warp of a block. Lanes that a known condition divides go their own ways,
/// and are put together again where they meet.
namespace ptxres::flow {

/// What to do at a condition that is unknown.
enum class Mode : std::uint8_t {
  /// Skip to where its sides meet, forgetting what they write. Every effect that is seen happens in
  /// every block that finishes and has any effect at all.
  proof,
  /// Follow each side. A register that keeps changing from round to round becomes unknown.
  search,
};

/// One warp at one effect.
struct Effect {
  const Step* step;
  std::uint64_t warp;
  /// The lanes that do it, or in a search, that may.
  Mask lanes;
  /// The step's first two inputs, and the pool that has their lanes.
  Value first;
  Value second;
  const LanePool* pool;
  /// What the guard and the unknown conditions on the way to it come from.
  Causes conditions;
  /// Whether an argument decides which threads come to it, as with `if (threadIdx.x < n)`.
  bool follows_argument;
};

using Observer = std::function<void(const Effect&)>;

struct Walk {
  Mode mode = Mode::proof;
  Threads threads;
  const Placement* placement = nullptr;
  /// If set, the walk ends as soon as the observer makes this true.
  const bool* has_seen_enough = nullptr;
};

/// Returns whether it came to the end within its count of steps. An effect that repeats exactly
/// may be told only once.
bool walk(const Slice& slice, const Walk& how, const Observer& observe);

} // namespace ptxres::flow
