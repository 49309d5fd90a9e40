#include "ptxres/flow/extent.h"

#include "ptxres/flow/widening.h"

#include <algorithm>
#include <unordered_map>

namespace ptxres::flow {
namespace {

/// Without a block there is still the first thread of any.
Threads threads_of(std::optional<Block> block) {
  return {block.value_or(Block{}), block.has_value()};
}

/// Addresses in these spaces have 32 bits, whatever the width of the register. In a cluster, the
/// top 8 of them choose a block.
std::int64_t wrapped(std::uint64_t offset, const Step& step) {
  const unsigned spare = step.access.is_remote ? 40 : 32;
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
  std::uint64_t doubtful_bytes = 0;
  bool follows_block = false;
  bool keeps_growing = false;
  std::unordered_map<const Step*, Progress> progress;
  /// The accesses whose address has come from an argument, and those seen to move by themselves.
  std::set<const Step*> from_argument;
  std::set<const Step*> moving;
  /// Where the boxes of tensor copies start.
  std::set<std::uint64_t> boxes;
};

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
  if ((access.lanes & ~(access.first.known & access.second.known)) != 0) {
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
  if (access.is_doubtful) {
    search.doubtful_bytes = std::max(search.doubtful_bytes, bytes);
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

ProvenExtent proven_extent(const Slice& slice, const DynamicMemory& memory,
                           std::optional<Block> block) {
  ProvenExtent extent;
  // What was proven before the steps ran out still holds.
  walk(slice, {Mode::proof, threads_of(block), &memory.placement}, [&](const Effect& access) {
    if (is_dynamic(access, memory)) {
      extend(extent.reach, end_of(access, memory), access.step);
      extent.is_conditional |= access.conditions != 0;
    }
  });
  return extent;
}

LikelyExtent likely_extent(const Slice& slice, const DynamicMemory& memory,
                           std::optional<Block> block) {
  Search search;
  Threads threads = threads_of(block);
  threads.guesses_rank = true;
  // Most of the time goes to kernels whose size stays unknown, so the search ends once that is
  // clear.
  bool is_unsettled = false;
  std::uint64_t warp = 0;
  const bool finished = walk(
      slice, {Mode::search, threads, &memory.placement, &is_unsettled}, [&](const Effect& access) {
        if (is_dynamic(access, memory)) {
          const bool is_next_warp = std::exchange(warp, access.warp) != access.warp;
          is_unsettled |=
              is_next_warp && !std::ranges::includes(search.moving, search.from_argument);
          if (!is_unsettled) {
            note(search, access, end_of(access, memory));
          }
          is_unsettled |= search.keeps_growing || (!block && search.follows_block);
        }
      });
  // A pipeline's stage can come from an argument, but is then also seen to go round.
  const bool follows_argument = search.keeps_growing || search.doubtful_bytes > search.sure.bytes ||
                                !std::ranges::includes(search.moving, search.from_argument);
  LikelyExtent extent{.reach = search.sure};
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

} // namespace ptxres::flow
