#include "ptxres/flow/walk.h"

#include "ptxres/flow/widening.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/limits.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace ptxres::flow {
namespace {

/// What it costs to keep one more set of lanes, which bounds memory as well as time.
constexpr std::uint64_t steps_per_pool_entry = 16;
constexpr std::uint64_t steps_per_waiting_path = 4;

/// Time follows the size of the code, however many rounds its loops make.
std::uint64_t steps_for(const Program& program) {
  constexpr std::uint64_t most_repeats = 16'384;
  return std::min<std::uint64_t>(limits::flow_steps, program.steps.size() * most_repeats);
}

/// Some lanes, at the start of a block.
struct Path {
  BlockId block = 0;
  Mask lanes = 0;
  /// Of the unknown conditions that it is under, and the block at which it has left them all.
  Causes conditions = 0;
  BlockId conditions_end = none;
  /// The block at which no branch on an argument controls it any more, or `none`.
  BlockId argument_branch_end = none;
  /// Whether any condition so far has differed from thread to thread.
  bool has_diverged = false;
  /// Those of the block's live registers.
  std::vector<Value> values;
  /// Of all the above, while it waits with every lane of its warp.
  std::uint64_t fingerprint = 0;
};

/// What lies between a condition and the place where its sides meet.
struct Region {
  std::vector<Reg> written;
  bool is_loop = false;
  /// The registers that are live on either side.
  std::vector<Reg> live;
};

Region survey(const Slice& slice, BlockId block) {
  Region region;
  for (const BlockId id : region_of(slice.graph, block)) {
    region.is_loop |= id == block;
    for (const std::uint32_t at : slice.blocks[id].steps) {
      region.written.push_back(slice.program.steps[at].result);
    }
  }
  std::erase(region.written, none);
  for (const BlockId next : slice.graph[block].successors) {
    region.live.insert(region.live.end(), slice.blocks[next].live.begin(),
                       slice.blocks[next].live.end());
  }
  for (std::vector<Reg>* registers : {&region.written, &region.live}) {
    std::ranges::sort(*registers);
    registers->erase(std::unique(registers->begin(), registers->end()), registers->end());
  }
  return region;
}

bool comes_from_argument(Causes causes) {
  return (causes & (by_thread | by_argument | by_grid)) == (by_thread | by_argument);
}

/// What the warps of one walk share.
struct Shared {
  const Slice* slice;
  const Walk* how;
  const Observer* observe;
  std::uint64_t steps = 0;
  std::map<BlockId, Region> regions;
};

class WarpWalker {
public:
  WarpWalker(Shared& shared, std::uint64_t index)
      : shared_(&shared), slice_(shared.slice), index_(index),
        warp_(slice_->program, *shared.how->placement, shared.how->threads, index) {}

  /// The earliest block goes first, so that lanes which are ahead wait for the others.
  bool run() {
    send({.lanes = warp_.lanes()}, 0, warp_.lanes());
    const bool* const has_seen_enough = shared_->how->has_seen_enough;
    // A warp that needs a large share shows that the block would run out.
    const std::uint64_t limit = std::min<std::uint64_t>(
        steps_for(slice_->program), shared_->steps + (limits::flow_steps / (searches() ? 8 : 1)));
    while (!pending_.empty() && (has_seen_enough == nullptr || !*has_seen_enough)) {
      if (shared_->steps + (warp_.pool().size() * steps_per_pool_entry) > limit) {
        return false;
      }
      Path path = std::move(pending_.extract(pending_.begin()).mapped());
      whole_warps_.erase(path.fingerprint);
      const SlicedBlock& block = slice_->blocks[path.block];
      for (std::size_t i = 0; i < block.live.size(); ++i) {
        warp_[block.live[i]] = path.values[i];
      }
      shared_->steps += 1 + block.steps.size() + (block.live.size() / 4);
      for (const std::uint32_t at : block.steps) {
        run_step(slice_->program.steps[at], path);
      }
      leave(std::move(path));
    }
    return true;
  }

private:
  [[nodiscard]] bool searches() const { return shared_->how->mode == Mode::search; }

  void run_step(const Step& step, const Path& path) {
    if (!is_effect(step.op)) {
      warp_.run(step, path.lanes);
      warp_[step.result].causes |= searches() && slice_->is_rewritten[step.result] ? by_path : 0;
      return;
    }
    const Warp::Guard guard = warp_.guard_of(step, path.lanes);
    const Mask lanes = (guard.holds | (searches() ? guard.unknown : 0)) & step.access.lanes;
    const Causes unsure = searches() && guard.unknown != 0 ? guard.causes : 0;
    if (lanes != 0 && step.access.pattern != Pattern::tile) {
      (*shared_->observe)({&step, index_, lanes, warp_[step.inputs[0]],
                           step.inputs[1] == none ? Value() : warp_[step.inputs[1]], &warp_.pool(),
                           path.conditions | unsure,
                           path.argument_branch_end != none || comes_from_argument(unsure)});
    }
  }

  /// Queues `lanes` of a path at a block, with the registers as they now are.
  void send(const Path& from, BlockId block, Mask lanes) {
    // Blocks that do nothing are passed at once.
    Path path{block,
              lanes,
              from.conditions,
              from.conditions_end,
              from.argument_branch_end,
              from.has_diverged,
              {}};
    for (;; path.block = slice_->graph[path.block].rejoin) {
      if (lanes == 0 || path.block == none || !slice_->blocks[path.block].leads_to_effect) {
        return;
      }
      path.argument_branch_end =
          path.argument_branch_end == path.block ? none : path.argument_branch_end;
      if (path.conditions_end == path.block) {
        path.conditions = 0;
        path.conditions_end = none;
      }
      if (const SlicedBlock& next = slice_->blocks[path.block];
          next.decides || !next.steps.empty() || !slice_->graph[path.block].finishes) {
        break;
      }
      ++shared_->steps;
    }
    path.values = values_of(slice_->blocks[path.block].live);
    queue(std::move(path));
  }

  std::vector<Value> values_of(std::span<const Reg> registers) {
    std::vector<Value> values(registers.size());
    std::ranges::transform(registers, values.begin(), [&](Reg reg) { return warp_[reg]; });
    return values;
  }

  void queue(Path path) {
    // Thousands can wait at one block. A whole warp has no lanes to join, so it only need not
    // repeat.
    if (path.lanes == warp_.lanes()) {
      const std::array place{path.block, path.conditions, path.conditions_end,
                             path.argument_branch_end, path.has_diverged ? 1U : 0U};
      path.fingerprint = hash_of(path.values.data(), std::span(path.values).size_bytes(),
                                 hash_of(place.data(), sizeof(place)));
      shared_->steps += steps_per_waiting_path;
      if (const BlockId block = path.block; whole_warps_.insert(path.fingerprint).second) {
        pending_.emplace(block, std::move(path));
      }
      return;
    }
    for (auto [entry, end] = pending_.equal_range(path.block); entry != end; ++entry) {
      Path& other = entry->second;
      ++shared_->steps;
      const bool is_apart = (other.lanes & path.lanes) == 0;
      if (other.argument_branch_end != path.argument_branch_end ||
          other.conditions_end != path.conditions_end ||
          (!is_apart && other.values != path.values)) {
        continue;
      }
      for (std::size_t i = 0; is_apart && i < path.values.size(); ++i) {
        other.values[i] = warp_.pool().blend(path.lanes, path.values[i], other.values[i],
                                             path.lanes | other.lanes);
      }
      other.lanes |= path.lanes;
      other.conditions |= path.conditions;
      other.has_diverged |= path.has_diverged;
      return;
    }
    const BlockId block = path.block;
    pending_.emplace(block, std::move(path));
  }

  void leave(Path path) {
    const BasicBlock& block = slice_->graph[path.block];
    const Step& last = slice_->program.steps[block.end - 1];
    if (!slice_->blocks[path.block].decides) {
      send(path, ends_block(last.op) ? block.rejoin : block.next, path.lanes);
      return;
    }
    Warp::Guard guard = warp_.guard_of(last, path.lanes);
    const Mask passing = path.lanes & ~(guard.holds | guard.unknown);
    if (last.op == Op::jump_table) {
      const Value& choice = warp_[last.inputs[0]];
      guard = {guard.holds & choice.known, guard.unknown | (guard.holds & ~choice.known),
               guard.causes | choice.causes};
    }
    path.has_diverged |= (guard.causes & by_thread) != 0;
    send(path, block.next, passing);
    if (last.op == Op::jump_table) {
      for_each_lane(guard.holds, [&](unsigned lane) {
        const std::uint64_t entry = warp_.pool().at(warp_[last.inputs[0]], lane);
        send(path, entry < block.taken.size() ? block.taken[entry] : none, 1U << lane);
      });
    } else {
      send(path, block.taken.empty() ? none : block.taken.front(), guard.holds);
    }
    if (guard.unknown != 0) {
      path.lanes = guard.unknown;
      face_unknown(std::move(path), guard.causes);
    }
  }

  void face_unknown(Path path, Causes causes) {
    const BasicBlock& block = slice_->graph[path.block];
    std::vector<BlockId> ways = block.successors;
    // A launch that traps is no launch to size memory for. One that runs for ever can be.
    bool may_run_for_ever = false;
    std::erase_if(ways, [&](BlockId id) {
      const bool strays = block.finishes && !slice_->graph[id].finishes;
      const bool serves = strays && slice_->blocks[id].leads_to_effect && !slice_->graph[id].traps;
      may_run_for_ever |= serves;
      return strays && !serves;
    });
    if (may_run_for_ever && !searches()) {
      return;
    }
    if (ways.size() == 1) {
      send(path, ways.front(), path.lanes);
      return;
    }
    std::erase_if(ways, [&](BlockId id) { return !slice_->blocks[id].leads_to_effect; });
    const auto [known, is_new] = shared_->regions.try_emplace(path.block);
    if (is_new) {
      known->second = survey(*slice_, path.block);
      shared_->steps += known->second.written.size() + (slice_->graph.size() / 8);
    }
    const Region& region = known->second;
    if (searches()) {
      fork(std::move(path), causes, ways, region);
    } else if (ways.size() == 1 && slice_->sees_all_accesses && !path.has_diverged &&
               !slice_->blocks[path.block].follows_effect) {
      // A whole block that goes the other way has no effect at all.
      path.conditions |= causes | by_path;
      send(path, ways.front(), path.lanes);
    } else {
      shared_->steps += region.written.size() / 4;
      for (const Reg reg : region.written) {
        warp_[reg] = {.causes = by_thread};
      }
      send(path, block.rejoin, path.lanes);
    }
  }

  void fork(Path path, Causes causes, std::span<const BlockId> ways, const Region& region) {
    const BasicBlock& block = slice_->graph[path.block];
    const Step& last = slice_->program.steps[block.end - 1];
    path.conditions |= causes;
    path.conditions_end = path.conditions_end == none ? block.rejoin : path.conditions_end;
    path.argument_branch_end = path.argument_branch_end == none && comes_from_argument(causes)
                                   ? block.rejoin
                                   : path.argument_branch_end;
    std::vector<Value> values = values_of(region.live);
    shared_->steps += values.size() / 2;
    if (!forks_[path.block].admit(values,
                                  (std::uint64_t{path.argument_branch_end} << 32U) | path.lanes,
                                  region.is_loop)) {
      return;
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      warp_[region.live[i]] = values[i];
    }
    for (const BlockId way : ways) {
      // On each side the condition is known, should it be tested again.
      if (last.op != Op::jump_table &&
          slice_->program.registers[last.guard].kind == Initial::Kind::unknown &&
          std::ranges::binary_search(region.live, last.guard)) {
        warp_[last.guard] = {.number = (way == block.next) == last.guard_negated ? 1U : 0U,
                             .known = all_lanes,
                             .causes = causes | by_path};
      }
      send(path, way, path.lanes);
    }
  }

  Shared* shared_;
  const Slice* slice_;
  std::uint64_t index_;
  Warp warp_;
  std::multimap<BlockId, Path> pending_;
  std::unordered_set<std::uint64_t> whole_warps_;
  std::map<BlockId, ForkHistory> forks_;
};

} // namespace

bool walk(const Slice& slice, const Walk& how, const Observer& observe) {
  Shared shared{&slice, &how, &observe};
  const std::uint64_t threads = how.threads.block ? how.threads.block->threads() : warp_size;
  if (threads > max_block_threads) {
    return false;
  }
  for (std::uint64_t warp = divide_up(threads, warp_size); warp-- > 0;) {
    shared.steps += slice.program.registers.size() / 4;
    if (!WarpWalker(shared, warp).run()) {
      return false;
    }
  }
  return true;
}

} // namespace ptxres::flow
