#include "ptxres/flow/ceiling.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

namespace ptxres::flow {
namespace {

constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();
constexpr Wide deepest_block = 64;
/// For lowering one ceiling. Most of a library's kernels have no known block, and their bound for
/// any block is seldom worth much time.
constexpr std::uint64_t lowering_steps_for_a_block = 160'000;
constexpr std::uint64_t lowering_steps_for_any = 8'000;
/// Fewer sweeps than this do not come down to one thread.
constexpr std::uint64_t fewest_lowering_sweeps = 16;
constexpr std::uint64_t steps_to_start_a_sweep = 16;

bool reads(const Program& program, Initial::Kind kind, std::size_t dimension) {
  return std::ranges::any_of(program.registers, [&](const Initial& initial) {
    return initial.kind == kind && initial.value == dimension;
  });
}

} // namespace

Ceiling::Ceiling(const Slice& slice, const DynamicMemory& memory, std::optional<Block> block,
                 std::uint64_t most_threads)
    : block_(block), most_threads_(block ? block->threads() : most_threads) {
  if (slice.loses_addresses || most_threads_ > max_block_threads) {
    return;
  }
  for (std::size_t d = 0; d < all_.size.size(); ++d) {
    all_.size.at(d) =
        block ? Interval{block->extents.at(d), block->extents.at(d)}
              : Interval{1, std::min<Wide>(most_threads, d == 2 ? deepest_block : most_threads)};
    all_.index.at(d) = {0, all_.size.at(d).high - 1};
  }
  plan_ = plan_sweeps(slice, memory);
  const Swept swept = sweep(*plan_, all_);
  bytes_ = swept.bytes;
  steps_per_sweep_ = swept.steps;
}

std::optional<ThreadSet> Ceiling::narrowed(ThreadSet threads) const {
  auto& [index, size, lane, has_whole_warps] = threads;
  for (std::size_t d = 0; d < size.size(); ++d) {
    size.at(d).low = std::max(size.at(d).low, index.at(d).low + 1);
  }
  const Wide fewest = size[0].low * size[1].low * size[2].low;
  for (std::size_t d = 0; d < size.size(); ++d) {
    size.at(d).high = std::min(size.at(d).high, most_threads_ / (fewest / size.at(d).low));
    index.at(d).high = std::min(index.at(d).high, size.at(d).high - 1);
    if (size.at(d).length() < 0) {
      return std::nullopt;
    }
  }
  has_whole_warps = false;
  if (block_) {
    const Wide width = size[0].low;
    const Wide first = index[0].low + (width * (index[1].low + (size[1].low * index[2].low)));
    const Wide last = index[0].high + (width * (index[1].high + (size[1].low * index[2].high)));
    const Wide count = (index[0].length() + 1) * (index[1].length() + 1) * (index[2].length() + 1);
    has_whole_warps = count == last - first + 1 && first % warp_size == 0 && count % warp_size == 0;
    if (first / warp_size == last / warp_size) {
      lane = {first % warp_size, last % warp_size};
    }
  }
  return threads;
}

ThreadSet Ceiling::last_thread() const {
  const Block block = block_.value_or(block_of(most_threads_));
  const Wide lane = (block.threads() - 1) % warp_size;
  // Its shuffles are taken to give its own values, which is good enough for knowing when to stop.
  ThreadSet last{.lane = {lane, lane}};
  for (std::size_t d = 0; d < last.size.size(); ++d) {
    const Wide extent = block.extents.at(d);
    last.size.at(d) = {extent, extent};
    last.index.at(d) = {extent - 1, extent - 1};
  }
  return last;
}

std::vector<ThreadSet> Ceiling::halves_of(const ThreadSet& threads) const {
  ThreadSet half = threads;
  Interval* longest = nullptr;
  const auto consider = [&](Interval& interval, Initial::Kind kind, std::size_t dimension) {
    if (interval.length() > (longest != nullptr ? longest->length() : 0) &&
        (block_ || reads(plan_->slice->program, kind, dimension))) {
      longest = &interval;
    }
  };
  for (std::size_t d = 0; d < half.size.size(); ++d) {
    consider(half.size.at(d), Initial::Kind::block_size, d);
    consider(half.index.at(d), Initial::Kind::thread_index, d);
  }
  std::vector<ThreadSet> halves;
  if (longest == nullptr) {
    return halves;
  }
  // A cut at a power of two leaves the most bits known.
  const Interval whole = *longest;
  const Wide cut = whole.low + std::bit_floor(static_cast<std::uint64_t>(whole.length()));
  for (const Interval part : {Interval{whole.low, cut - 1}, Interval{cut, whole.high}}) {
    *longest = part;
    if (const std::optional<ThreadSet> possible = narrowed(half)) {
      halves.push_back(*possible);
    }
  }
  return halves;
}

void Ceiling::lower_towards(std::uint64_t floor) {
  const std::uint64_t most_steps = block_ ? lowering_steps_for_a_block : lowering_steps_for_any;
  if (!plan_ || bytes_.value_or(unbounded) <= floor ||
      steps_per_sweep_ * fewest_lowering_sweeps > most_steps) {
    return;
  }
  // No set's bound is below that of one thread in it. Most often the last thread already has the
  // block's bound, or has none either.
  const std::optional<std::uint64_t> of_last = sweep(*plan_, last_thread()).bytes;
  if (!of_last) {
    return;
  }
  floor = std::max(floor, *of_last);
  // The sets hold every thread between them. The one with the highest bound is halved, and of
  // equals the newest, which is the smallest.
  std::multimap<std::uint64_t, ThreadSet> sets{{bytes_.value_or(unbounded), all_}};
  for (std::uint64_t steps = 0; steps < most_steps;) {
    const auto highest = std::prev(sets.end());
    const std::uint64_t bound = highest->first;
    const std::vector<ThreadSet> halves = halves_of(highest->second);
    if (bound <= floor || halves.empty()) {
      break;
    }
    sets.erase(highest);
    for (const ThreadSet& half : halves) {
      const Swept swept = sweep(*plan_, half);
      steps += steps_to_start_a_sweep + swept.steps;
      sets.emplace(std::min(bound, swept.bytes.value_or(unbounded)), half);
    }
  }
  if (const std::uint64_t bound = sets.rbegin()->first; bound != unbounded) {
    bytes_ = bound;
  }
}

} // namespace ptxres::flow
