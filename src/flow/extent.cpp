#include "ptxres/flow/extent.h"

#include "ptxres/flow/ceiling.h"
#include "ptxres/flow/widening.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace ptxres::flow {
namespace {

/// Without a block there is still the first thread of any.
Threads threads_of(std::optional<Block> block) {
  return {block.value_or(Block{}), block.has_value()};
}

std::int64_t wrapped(std::uint64_t offset, const Step& step) {
  const unsigned spare = 64 - step.access.address_bits();
  return static_cast<std::int64_t>(offset << spare) >> spare;
}

bool is_dynamic(const Effect& access, const DynamicMemory& memory) {
  return memory.arrays.empty() ? access.first.variable == none && access.step->access.is_shared
                               : memory.arrays.contains(access.first.variable);
}

/// 0 if nothing is known of it.
std::uint64_t end_of(const Effect& access, const DynamicMemory& memory) {
  const std::int64_t start =
      memory.arrays.empty() ? static_cast<std::int64_t>(memory.static_bytes) : 0;
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(span_of(access, memory.placement).value_or(Span{}).end - start, 0));
}

void extend(Reach& reach, std::uint64_t bytes, const Step* step) {
  if (bytes > reach.bytes) {
    reach = {bytes, step};
  }
}

/// What one warp has shown of one access.
struct Progress {
  std::uint64_t warp = 0;
  std::uint64_t furthest = 0;
  /// How often that has grown.
  std::size_t advances = 0;
};

struct Search {
  Reach sure;
  std::uint64_t bytes_behind_argument = 0;
  bool follows_block = false;
  bool keeps_growing = false;
  std::unordered_map<const Step*, Progress> progress;
  /// The accesses whose address has come from an argument, and those seen to move by themselves.
  std::set<const Step*> from_argument;
  std::set<const Step*> moving;
  /// Those whose address or size has been unknown, for whatever reason.
  std::set<const Step*> unresolved;
  /// Where the boxes of tensor copies start.
  std::set<std::uint64_t> boxes;
};

bool is_resolved(const Effect& access) {
  return (access.lanes & ~(access.first.known & access.second.known)) == 0;
}

/// Whether it is to the dynamic memory, or to shared memory and no variable is known.
bool may_be_dynamic(const Effect& access, const DynamicMemory& memory) {
  const AccessShape& shape = access.step->access;
  return is_dynamic(access, memory) ||
         (access.first.variable == none && (shape.is_shared || shape.is_generic));
}

void note(Search& search, const Effect& access, std::uint64_t bytes) {
  const Causes causes = access.first.causes | access.second.causes;
  search.follows_block |= (causes & (by_thread | by_block_size)) != 0;
  Progress& progress = search.progress[access.step];
  progress = progress.warp == access.warp ? progress : Progress{access.warp};
  if (bytes > progress.furthest) {
    progress.furthest = bytes;
    if (++progress.advances > 1) {
      search.moving.insert(access.step);
    }
  }
  if (!is_resolved(access)) {
    // It advanced in nearly every round until the search stopped counting them.
    search.keeps_growing |= progress.advances + 2 >= rounds_followed;
    // A pipeline's barriers are few and small, so its buffers say whether it follows an argument.
    if ((causes & by_argument) != 0 && !access.step->instruction->opcode.starts_with("mbarrier.")) {
      search.from_argument.insert(access.step);
    }
  }
  if (access.step->access.is_box && bytes >= access.second.number) {
    search.boxes.insert(bytes - access.second.number);
  }
  if (access.follows_argument) {
    search.bytes_behind_argument = std::max(search.bytes_behind_argument, bytes);
  } else {
    extend(search.sure, bytes, access.step);
  }
}

} // namespace

std::int64_t offset_of(const Effect& access, const Placement& placement, unsigned lane) {
  const ptx::VariableId variable = access.first.variable;
  const std::uint64_t offset = access.pool->at(access.first, lane) +
                               static_cast<std::uint64_t>(access.step->access.displacement) -
                               (variable == none ? 0 : address_of(placement, variable));
  return wrapped(offset, *access.step);
}

std::optional<Span> span_of(const Effect& access, const Placement& placement) {
  Mask lanes = access.lanes & access.first.known & access.pool->nonzero(access.second);
  if (lanes == 0) {
    return std::nullopt;
  }
  const auto first = static_cast<unsigned>(std::countr_zero(lanes));
  if (access.second.lanes == 0 && (lanes == all_lanes || access.first.lanes == 0)) {
    lanes = lanes == all_lanes ? access.pool->extremes(access.first) : 1U << first;
  }
  const std::int64_t first_offset = offset_of(access, placement, first);
  const std::uint64_t first_address = access.pool->at(access.first, first);
  Span span{first_offset, first_offset, first, first};
  for_each_lane(lanes, [&](unsigned lane) {
    const std::int64_t begin =
        first_offset + wrapped(access.pool->at(access.first, lane) - first_address, *access.step);
    const std::int64_t end =
        begin + static_cast<std::uint32_t>(access.pool->at(access.second, lane));
    span.first_lane = begin < span.begin ? lane : span.first_lane;
    span.last_lane = end > span.end ? lane : span.last_lane;
    span.begin = std::min(span.begin, begin);
    span.end = std::max(span.end, end);
  });
  return span;
}

namespace {

struct ProvenExtent {
  Reach reach;
  bool is_conditional = false;
};

struct LikelyExtent {
  Reach reach;
  std::optional<Unsettled> unsettled;
  /// Whether some access may reach further, since its address was not seen.
  bool is_partial = false;
};

/// Both this and `likely_extent` stop once they come to `most`.
ProvenExtent proven_extent(const Slice& slice, const DynamicMemory& memory,
                           std::optional<Block> block, std::optional<std::uint64_t> most) {
  ProvenExtent extent;
  bool is_at_most = false;
  // What was proven before the steps ran out still holds.
  walk(slice, {Mode::proof, threads_of(block), &memory.placement, &is_at_most},
       [&](const Effect& access) {
         if (is_dynamic(access, memory)) {
           extend(extent.reach, end_of(access, memory), access.step);
           extent.is_conditional |= access.conditions != 0;
           is_at_most = extent.reach.bytes == most;
         }
       });
  return extent;
}

LikelyExtent likely_extent(const Slice& slice, const DynamicMemory& memory,
                           std::optional<Block> block, std::optional<std::uint64_t> most) {
  Search search;
  Threads threads = threads_of(block);
  threads.guesses_rank = true;
  // Most of the time goes to kernels whose size stays unknown, so the search ends once that is
  // clear.
  bool is_clear = false;
  std::uint64_t warp = 0;
  const bool finished =
      walk(slice, {Mode::search, threads, &memory.placement, &is_clear}, [&](const Effect& access) {
        if (!is_resolved(access) && may_be_dynamic(access, memory)) {
          search.unresolved.insert(access.step);
        }
        if (is_dynamic(access, memory)) {
          const bool is_next_warp = std::exchange(warp, access.warp) != access.warp;
          is_clear |= is_next_warp && !std::ranges::includes(search.moving, search.from_argument);
          if (!is_clear) {
            note(search, access, end_of(access, memory));
          }
          is_clear |=
              search.keeps_growing || (!block && search.follows_block) || search.sure.bytes == most;
        }
      });
  if (search.sure.step != nullptr && search.sure.bytes == most) {
    return {.reach = search.sure};
  }
  // A pipeline's stage can come from an argument, but is then also seen to go round.
  const bool follows_argument = search.keeps_growing ||
                                search.bytes_behind_argument > search.sure.bytes ||
                                !std::ranges::includes(search.moving, search.from_argument);
  LikelyExtent extent{.reach = search.sure,
                      .is_partial = slice.loses_addresses ||
                                    !std::ranges::includes(search.moving, search.unresolved)};
  if (!finished) {
    extent.unsettled = Unsettled::too_long;
  } else if (!block && (search.follows_block || search.sure.step == nullptr)) {
    extent.unsettled = Unsettled::block;
  } else if (follows_argument) {
    extent.unsettled = Unsettled::argument;
  } else if (search.sure.step == nullptr) {
    extent.unsettled = Unsettled::unseen;
  } else if (search.sure.step->access.is_box && search.boxes.size() < 2) {
    extent.unsettled = Unsettled::tensor_map;
  } else if (search.sure.step->access.is_box) {
    // The last box is most likely the size of the one before it.
    const std::uint64_t last = *search.boxes.rbegin();
    extent.reach.bytes =
        std::max(extent.reach.bytes, last + (last - *std::next(search.boxes.rbegin())));
  }
  return extent;
}

/// Whether a count of threads gives the likely addresses in a kernel that reads a second dimension.
/// It does if the kernel numbers its threads so that other shapes reach as far.
bool reaches_alike_in_other_shapes(const Slice& slice, const DynamicMemory& memory, Block block) {
  const auto reach = [&](Block shape) {
    return std::pair(proven_extent(slice, memory, shape, std::nullopt).reach.bytes,
                     likely_extent(slice, memory, shape, std::nullopt).reach.bytes);
  };
  const std::uint64_t half = block.threads() / 2;
  const auto flat = reach(block);
  return half * 2 == block.threads() && reach(block_of(half, 2)) == flat &&
         reach(block_of(half, 1, 2)) == flat;
}

} // namespace

Extent extent_of(const Slice& slice, const DynamicMemory& memory, std::optional<Block> block) {
  const LaunchBounds& bounds = slice.program.bounds;
  // Like a count, `.maxntid` bounds the number of threads, and says nothing of their shape.
  const bool needs_shape = needs_block_shape(slice.program);
  const bool lacks_shape = block && block->is_plain_count && needs_shape;
  const std::uint64_t allowed = bounds.maximum ? bounds.maximum->threads() : max_block_threads;
  Ceiling ceiling(slice, memory, block && !lacks_shape ? block : bounds.required,
                  std::min<std::uint64_t>(std::max(allowed, block.value_or(Block{}).threads()),
                                          max_block_threads));
  if (lacks_shape && !reaches_alike_in_other_shapes(slice, memory, *block)) {
    block.reset();
  }
  const ProvenExtent proven = proven_extent(slice, memory, block, ceiling.bytes());
  const LikelyExtent likely =
      proven.reach.step != nullptr && proven.reach.bytes == ceiling.bytes()
          ? LikelyExtent{.reach = proven.reach}
          : likely_extent(slice, memory, block || needs_shape ? block : bounds.maximum,
                          ceiling.bytes());
  Extent extent{proven.reach, proven.is_conditional, proven.reach, likely.unsettled, {}};
  if (!likely.unsettled) {
    extend(extent.likely, likely.reach.bytes, likely.reach.step);
  }
  ceiling.lower_towards(extent.likely.bytes);
  // The two can disagree only for code that is undefined, such as an access outside its variable.
  extent.most = ceiling.bytes() >= extent.least.bytes ? ceiling.bytes() : std::nullopt;
  if (extent.most && *extent.most <= extent.likely.bytes) {
    extent.likely.bytes = *extent.most;
    extent.unsettled = extent.likely.step != nullptr ? std::nullopt : extent.unsettled;
  } else if (likely.is_partial && !likely.unsettled) {
    extent.unsettled = Unsettled::argument;
  }
  return extent;
}

} // namespace ptxres::flow
