#pragma once

#include "ptxres/flow/walk.h"
#include "ptxres/model/ledger.h"

#include <cstdint>
#include <optional>
#include <set>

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

struct DynamicMemory {
  Placement placement;
  /// The variables that stand for it. With none, the kernel addresses it by number.
  std::set<ptx::VariableId> arrays;
  /// Where it starts.
  std::uint64_t static_bytes = 0;
};

struct Reach {
  std::uint64_t bytes = 0;
  /// The access that touches the last of them; null for none.
  const Step* step = nullptr;
};

struct ProvenExtent {
  Reach reach;
  /// Whether a launch may touch none of it at all, by returning early.
  bool is_conditional = false;
};

/// What every launch that uses the memory touches: with this block, or without one, with any.
ProvenExtent proven_extent(const Slice& slice, const DynamicMemory& memory,
                           std::optional<Block> block);

struct LikelyExtent {
  Reach reach;
  /// Set where `reach` is no estimate of the size.
  std::optional<Unsettled> unsettled;
};

/// What some path of the block touches.
LikelyExtent likely_extent(const Slice& slice, const DynamicMemory& memory,
                           std::optional<Block> block);

} // namespace ptxres::flow
