#include "ptxres/flow/sweep.h"

#include "ptxres/flow/footprint.h"
#include "ptxres/flow/loops.h"

#include <algorithm>
#include <bit>
#include <map>

namespace ptxres::flow {
namespace {

constexpr std::uint64_t most_sweep_steps = 200'000;

unsigned input_width(const Step& step, std::size_t index) {
  switch (step.op) {
  case Op::shift_left:
  case Op::shift_right:
  case Op::extract:
    return index == 0 ? step.bits : 32;
  case Op::insert:
    return index < 2 ? step.bits : 32;
  case Op::select:
    return index < 2 ? step.bits : 1;
  case Op::load:
    return 1;
  case Op::access:
    return step.access.pattern == Pattern::tile && index == 0 ? 64 : 32;
  default:
    return step.bits;
  }
}

/// Whether it matters where an array lies, if its address goes into this.
bool depends_on_placement(Op op) { return op > Op::subtract && op < Op::equal; }

Origin initial_origin(const Initial& initial, const DynamicMemory& memory) {
  const auto variable = static_cast<ptx::VariableId>(initial.value);
  if (initial.kind == Initial::Kind::address && memory.placement.offsets.contains(variable)) {
    return memory.arrays.contains(variable) ? Origin::dynamic_array : Origin::static_variable;
  }
  return initial.kind == Initial::Kind::reserved_address ? Origin::static_variable : Origin::number;
}

/// Where threads go from a block whose last step does not matter.
BlockId block_after(const Slice& slice, BlockId id) {
  const BasicBlock& block = slice.graph[id];
  return ends_block(slice.program.steps[block.end - 1].op) ? block.rejoin : block.next;
}

/// Whether a predicate is known, or compares numbers that a counter can soon close the gap between.
bool is_near_its_end(const Terms& terms, TermId predicate, const Facts& facts) {
  constexpr Wide near = 1U << 16U;
  const Term* term = &terms[predicate];
  for (unsigned depth = 0; depth < 4 && term->step != nullptr && term->step->bits == 1; ++depth) {
    term = &terms[term->inputs[0]];
  }
  if (term->step == nullptr || (term->step->op != Op::less && term->step->op != Op::equal)) {
    return term->range.is_exact();
  }
  const auto side = [&](std::size_t index) {
    return resized(terms.range_given(term->inputs.at(index), facts), term->step->bits);
  };
  return either(side(0), side(1)).ends.length() <= near;
}

class Sweeper {
public:
  Sweeper(const SweepPlan& plan, const ThreadSet& threads)
      : plan_(&plan), slice_(plan.slice), threads_(&threads),
        registers_(slice_->program.registers.size(), none) {}

  Swept run() {
    send(0, 0, {}, false);
    while (!pending_.empty()) {
      auto waiting = pending_.extract(pending_.begin());
      const auto [position, distance_back] = waiting.key();
      const BlockId id = distance_back == 0 ? position : position + 1 - distance_back;
      std::optional<State> state = std::move(waiting.mapped());
      if (distance_back != 0) {
        state = loops_[id].repeat(terms_, *state, steps_);
      } else if (plan_->loop_ends[id] != none) {
        loops_[id].enter(*state);
      }
      if (steps_ > most_sweep_steps || (state && !run_block(id, *state))) {
        return {std::nullopt, steps_};
      }
    }
    return {static_cast<std::uint64_t>(furthest_), steps_};
  }

private:
  /// Returns whether every access in it has a bound.
  bool run_block(BlockId id, const State& state) {
    const SlicedBlock& block = slice_->blocks[id];
    steps_ += 1 + block.steps.size() + (block.live.size() / 2);
    for (std::size_t i = 0; i < block.live.size(); ++i) {
      registers_[block.live[i]] = state.values[i];
    }
    for (const std::uint32_t at : block.steps) {
      const Step& step = slice_->program.steps[at];
      if (!is_effect(step.op)) {
        assign(step, state.facts);
      } else if (!note_access(step, state.facts)) {
        return false;
      }
    }
    leave(id, state.facts);
    return true;
  }

  [[nodiscard]] Range initial_range(const Initial& initial, unsigned bits) const {
    const Placement& placement = plan_->memory->placement;
    const auto variable = static_cast<ptx::VariableId>(initial.value);
    switch (initial.kind) {
    case Initial::Kind::number:
      return exactly(initial.value, bits);
    case Initial::Kind::address:
      return placement.offsets.contains(variable) ? exactly(address_of(placement, variable), bits)
                                                  : anything(bits);
    case Initial::Kind::thread_index:
      return range_of(threads_->index.at(initial.value), bits);
    case Initial::Kind::block_size:
      return range_of(threads_->size.at(initial.value), bits);
    case Initial::Kind::lane_index:
      return range_of(threads_->lane, bits);
    default:
      return anything(bits);
    }
  }

  TermId term_of(Reg reg) {
    if (reg == none) {
      return none;
    }
    // An operand that is not modelled, such as a clock, can differ each time that it is read.
    const Initial& initial = slice_->program.registers[reg];
    if (registers_[reg] == none ||
        (initial.kind == Initial::Kind::unknown && !plan_->is_written[reg])) {
      registers_[reg] = terms_.unknown(initial_range(initial, plan_->widths[reg]),
                                       initial_origin(initial, *plan_->memory));
    }
    return registers_[reg];
  }

  /// The facts of the threads that a step acts on, or of those that it does not.
  std::optional<Facts> facts_where(const Step& step, bool acts, const Facts& facts) {
    if (step.guard == none) {
      return acts ? std::optional(facts) : std::nullopt;
    }
    return terms_.assuming(term_of(step.guard), acts != step.guard_negated, facts);
  }

  TermId evaluate(const Step& step, unsigned bits, const Facts& facts) {
    // An instruction that lacks operands is for ptxas to report.
    const std::size_t last_input = step.op == Op::select ? 2 : step.op > Op::convert ? 1 : 0;
    const bool counts_bits = step.op == Op::count_ones || step.op == Op::leading_zeros;
    if (step.op > Op::shuffle || step.inputs.at(counts_bits ? 0 : last_input) == none) {
      return terms_.unknown(anything(bits));
    }
    std::array<TermId, 4> inputs{};
    std::ranges::transform(step.inputs, inputs.begin(), [&](Reg reg) { return term_of(reg); });
    if (step.op != Op::shuffle) {
      return terms_.result(step, inputs, bits, facts);
    }
    return terms_.unknown(threads_->has_whole_warps ? resized(terms_[inputs[0]].range, bits)
                                                    : anything(bits),
                          either(terms_[inputs[0]].origin, Origin::number));
  }

  void assign(const Step& step, const Facts& facts) {
    static constexpr Step guarded_write{.op = Op::select, .bits = 64};
    const unsigned bits = plan_->widths[step.result];
    TermId value = evaluate(step, bits, facts);
    if (!plan_->memory->is_placed && terms_[value].origin == Origin::dynamic_array &&
        depends_on_placement(step.op)) {
      value = terms_.unknown(anything(bits), Origin::dynamic_array);
    }
    if (step.guard != none) {
      const TermId old = term_of(step.result);
      const bool flips = step.guard_negated;
      value = terms_.result(guarded_write,
                            {flips ? old : value, flips ? value : old, term_of(step.guard), none},
                            bits, facts);
    }
    registers_[step.result] = value;
  }

  /// Returns whether it has a bound, if it may reach dynamic memory.
  bool note_access(const Step& step, const Facts& path_facts) {
    const AccessShape& access = step.access;
    if ((!access.is_shared && !access.is_generic) ||
        threads_->lane.low >= std::bit_width(access.lanes)) {
      return true;
    }
    const auto ends_given = [&](const Facts& facts) {
      std::array<Range, 4> inputs{};
      std::ranges::transform(step.inputs, inputs.begin(), [&](Reg reg) {
        return reg == none ? Range() : terms_.range_given(term_of(reg), facts);
      });
      return ends_of(access, inputs, *plan_->memory);
    };
    // Most accesses are no further than an earlier one, whatever their conditions.
    if (const std::optional<Interval> ends = ends_given({}); ends && ends->high <= furthest_) {
      return true;
    }
    const std::optional<Facts> facts = facts_where(step, true, path_facts);
    if (!facts) {
      return true;
    }
    const std::optional<Interval> ends = ends_given(*facts);
    // An index into a static variable is taken to stay inside it, unless it is sure to leave.
    if (terms_[term_of(step.inputs[0])].origin == Origin::static_variable &&
        (!ends || ends->low <= 0)) {
      return true;
    }
    furthest_ = std::max(furthest_, ends.value_or(Interval()).high);
    return ends.has_value();
  }

  void leave(BlockId id, const Facts& facts) {
    if (!slice_->blocks[id].decides) {
      send(id, block_after(*slice_, id), facts);
      return;
    }
    const BasicBlock& block = slice_->graph[id];
    const Step& last = slice_->program.steps[block.end - 1];
    if (last.guard != none && is_near_its_end(terms_, term_of(last.guard), facts)) {
      note_near_end(id);
    }
    if (const std::optional<Facts> passing = facts_where(last, false, facts)) {
      send(id, block.next, *passing);
    }
    if (const std::optional<Facts> taking = facts_where(last, true, facts)) {
      for (const BlockId target : block.taken) {
        send(id, target, *taking);
      }
    }
  }

  /// Tells the innermost loop around a block, if the block can end it.
  void note_near_end(BlockId id) {
    for (auto loop = loops_.upper_bound(id); loop != loops_.begin(); ++steps_) {
      const BlockId start = (--loop)->first;
      if (const BlockId end = plan_->loop_ends[start]; id <= end) {
        if (slice_->graph[id].successors.back() > end) {
          loop->second.note_near_end();
        }
        return;
      }
    }
  }

  void send(BlockId from, BlockId to, const Facts& facts, bool may_go_back = true) {
    if (to == none || !slice_->blocks[to].leads_to_effect) {
      return;
    }
    State state{.facts = facts};
    state.values.reserve(slice_->blocks[to].live.size());
    for (const Reg reg : slice_->blocks[to].live) {
      state.values.push_back(term_of(reg));
    }
    steps_ += 1 + (state.values.size() / 2);
    const BlockId end = plan_->loop_ends[to];
    const Place place = may_go_back && to <= from ? Place(end, end + 1 - to) : Place(to, 0);
    if (const auto waiting = pending_.find(place); waiting != pending_.end()) {
      waiting->second = merged(terms_, waiting->second, state);
    } else {
      pending_.emplace(place, std::move(state));
    }
  }

  /// A block and 0; or for the next round of a loop, its last block and how many it has. In this
  /// order, the paths to a block meet before it runs, and a round ends before the next begins.
  using Place = std::pair<BlockId, BlockId>;

  const SweepPlan* plan_;
  const Slice* slice_;
  const ThreadSet* threads_;
  Terms terms_;
  std::vector<TermId> registers_;
  std::map<Place, State> pending_;
  std::map<BlockId, Loop> loops_;
  Wide furthest_ = 0;
  std::uint64_t steps_ = 0;
};

} // namespace

SweepPlan plan_sweeps(const Slice& slice, const DynamicMemory& memory) {
  SweepPlan plan{&slice, &memory, std::vector<std::uint8_t>(slice.program.registers.size(), 1),
                 std::vector<bool>(slice.program.registers.size()),
                 std::vector<BlockId>(slice.graph.size(), none)};
  for (BlockId id = 0; id + 1 < slice.graph.size(); ++id) {
    for (const std::uint32_t at : slice.blocks[id].steps) {
      const Step& step = slice.program.steps[at];
      if (step.result != none) {
        plan.is_written[step.result] = true;
      }
      for (std::size_t i = 0; i < step.inputs.size(); ++i) {
        if (const Reg reg = step.inputs.at(i); reg != none) {
          plan.widths[reg] =
              std::max(plan.widths[reg], static_cast<std::uint8_t>(input_width(step, i)));
        }
      }
    }
    const BlockId after = block_after(slice, id);
    for (const BlockId next :
         slice.blocks[id].decides ? std::span(slice.graph[id].successors) : std::span(&after, 1)) {
      if (next <= id) {
        plan.loop_ends[next] = id;
      }
    }
  }
  return plan;
}

Swept sweep(const SweepPlan& plan, const ThreadSet& threads) {
  return Sweeper(plan, threads).run();
}

} // namespace ptxres::flow
