#pragma once

#include "ptxres/flow/walk.h"
#include "ptxres/model/ledger.h"

#include <cstdint>
#include <optional>

/// How much dynamic shared memory a kernel touches.
namespace ptxres::flow {

/// The bytes that the lanes of an access touch, as offsets from the start of its variable.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// The lanes that have those two.
  unsigned first_lane = 0;
  unsigned last_lane = 0;
};

/// The offset of one lane's address. Without a variable, that is from the start of shared memory.
std::int64_t offset_of(const Effect& access, const Placement& placement, unsigned lane);
/// Nothing if no lane's address and size are known.
std::optional<Span> span_of(const Effect& access, const Placement& placement);

struct Reach {
  std::uint64_t bytes = 0;
  /// The access that touches the last of them; null for none.
  const Step* step = nullptr;
};

struct Extent {
  /// What every launch that uses the memory touches.
  Reach least;
  /// Whether a launch may touch none of it at all, by returning early.
  bool is_conditional = false;
  /// What some path of the block touches. It is no estimate of the size if `unsettled` is set.
  Reach likely;
  std::optional<Unsettled> unsettled;
  /// No path of the block touches more. Nothing unless every access that may reach the memory has a
  /// bound.
  std::optional<std::uint64_t> most;
};

/// For one block. Without it, `least` and `most` hold for each block that the kernel's bounds
/// allow.
Extent extent_of(const Slice& slice, const DynamicMemory& memory, std::optional<Block> block);

} // namespace ptxres::flow
