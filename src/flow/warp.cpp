#include "ptxres/flow/warp.h"

#include "ptxres/flow/calculate.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

constexpr Value uniform(std::uint64_t number) { return {.number = number, .known = all_lanes}; }

/// The variable that a step's result points into.
ptx::VariableId pointee_of(const Step& step, const Value& left, const Value& right) {
  const ptx::VariableId either = left.variable == none    ? right.variable
                                 : right.variable == none ? left.variable
                                                          : none;
  // Clearing an address's low bits aligns it; keeping only those gives a plain number.
  constexpr std::uint64_t high_bits = 0x30000;
  const Value& mask = left.variable == none ? left : right;
  switch (step.op) {
  case Op::move:
  case Op::convert:
    return left.variable;
  case Op::add:
  case Op::bit_or:
  case Op::bit_xor:
    return either;
  case Op::subtract:
    return right.variable == none ? left.variable : none;
  case Op::bit_and:
    return mask.lanes == 0 && (mask.number & high_bits) == high_bits ? either : none;
  default:
    return none;
  }
}

/// The result of comparing or subtracting the addresses of two variables depends on the layout. So
/// does their XOR, which leads from either variable to the other.
bool mixes_variables(const Step& step, const Value& left, const Value& right) {
  if (step.op == Op::bit_xor) {
    return left.variable != right.variable && left.variable != none && right.variable != none;
  }
  const bool relates = step.op == Op::subtract || step.op == Op::less || step.op == Op::equal;
  return relates && left.variable != right.variable &&
         (right.variable != none || step.op != Op::subtract) &&
         (step.op != Op::equal || (left.variable != none && right.variable != none));
}

} // namespace

Warp::Warp(const Program& program, const Placement& placement, const Threads& threads,
           std::uint64_t index)
    : registers_(program.registers.size(), {.causes = by_thread}) {
  const auto [x, y, z] = threads.block.value_or(Block{}).extents;
  if (threads.block && x * y * z < (index + 1) * warp_size) {
    lanes_ = (Mask{1} << (x * y * z % warp_size)) - 1;
  }
  const auto per_lane = [&](const auto& number_of) {
    Lanes numbers{};
    for_each_lane(lanes_,
                  [&](unsigned lane) { numbers[lane] = number_of((index * warp_size) + lane); });
    Value value = pool_.value_of(numbers, threads.block ? lanes_ : 0);
    value.causes = by_thread;
    return value;
  };
  const std::array<std::uint64_t, 3> extents{x, y, z};
  const std::array<std::uint64_t, 3> strides{1, x, x * y};
  for (Reg reg = 0; reg < registers_.size(); ++reg) {
    const Initial& initial = program.registers[reg];
    Value& value = registers_[reg];
    switch (initial.kind) {
    case Initial::Kind::number:
      value = uniform(initial.value);
      break;
    case Initial::Kind::address:
      value = uniform(address_of(placement, static_cast<ptx::VariableId>(initial.value)));
      value.variable = static_cast<ptx::VariableId>(initial.value);
      break;
    case Initial::Kind::reserved_address:
      value = {.variable = reserved_memory, .causes = by_grid};
      break;
    case Initial::Kind::thread_index:
      value = per_lane([&](std::uint64_t thread) {
        return thread / strides.at(initial.value) % extents.at(initial.value);
      });
      break;
    case Initial::Kind::lane_index:
      value = per_lane([](std::uint64_t thread) { return thread % warp_size; });
      break;
    case Initial::Kind::block_size:
      value =
          threads.block && threads.is_whole_block ? uniform(extents.at(initial.value)) : Value();
      value.causes = by_block_size;
      break;
    case Initial::Kind::cluster_rank:
      value = threads.guesses_rank ? uniform(0) : Value();
      value.causes = threads.guesses_rank ? by_grid | by_guess : by_grid;
      break;
    case Initial::Kind::grid:
    case Initial::Kind::shared_size:
    case Initial::Kind::argument:
      value.causes = initial.kind == Initial::Kind::grid ? by_grid : by_argument;
      break;
    case Initial::Kind::unknown:
      break;
    }
  }
}

Warp::Guard Warp::guard_of(const Step& step, Mask active) const {
  if (step.guard == none) {
    return {active, 0, 0};
  }
  const Value& predicate = registers_[step.guard];
  const Mask is_true = pool_.nonzero(predicate);
  return {active & (step.guard_negated ? predicate.known & ~is_true : is_true),
          active & ~predicate.known, predicate.causes};
}

void Warp::run(const Step& step, Mask active) {
  const Guard guard = guard_of(step, active);
  const Value result = evaluate(step, active);
  Value& held = registers_[step.result];
  held = step.guard == none ? result : choose(guard, result, held, active);
}

Value Warp::choose(const Guard& guard, const Value& first, const Value& second, Mask active) {
  Value chosen = pool_.blend(guard.holds | guard.unknown, first, second, active);
  if (guard.unknown != 0) {
    Mask agree = 0;
    for_each_lane(first.variable == second.variable ? guard.unknown & first.known & second.known
                                                    : 0,
                  [&](unsigned lane) {
                    agree |= (pool_.at(first, lane) == pool_.at(second, lane) ? 1U : 0U) << lane;
                  });
    chosen.known &= active & (~guard.unknown | agree);
    chosen.causes |= first.causes | second.causes;
    if (chosen.known == 0) {
      chosen = {.variable = first.variable == second.variable ? first.variable : none,
                .causes = chosen.causes};
    }
  }
  chosen.causes |= guard.causes;
  return chosen;
}

Value Warp::shuffle(const Step& step, Mask active) {
  const Value& source = registers_[step.inputs[0]];
  const Value& index = registers_[step.inputs[1]];
  const Value& control = registers_[step.inputs[2]];
  Lanes numbers{};
  Mask known = 0;
  for_each_lane(active & index.known & control.known, [&](unsigned lane) {
    // The control's second byte marks the bits of a lane's number that choose its segment, and its
    // first is the last lane of a segment that may be read. Past that, a lane reads itself.
    const std::uint64_t within = ~(pool_.at(control, lane) >> 8U) & 31U;
    const std::uint64_t wanted = pool_.at(index, lane) & within;
    const auto from = static_cast<unsigned>(
        wanted <= (pool_.at(control, lane) & within) ? (lane & ~within) | wanted : lane);
    if ((((active & source.known) >> from) & 1U) != 0) {
      numbers[lane] = pool_.at(source, from);
      known |= 1U << lane;
    }
  });
  Value result = pool_.value_of(numbers, known);
  result.variable = source.variable;
  result.causes = source.causes | index.causes | control.causes;
  return result;
}

Value Warp::calculated(const Step& step, const Inputs& inputs, Mask known, unsigned lane_count) {
  for (std::size_t i = 0; i < inputs.size() && (i < 2 || reads_past_two(step.op)); ++i) {
    pool_.copy(*inputs[i], std::span(scratch_[i]).first(lane_count));
  }
  Lanes numbers; // NOLINT(cppcoreguidelines-pro-type-member-init): most steps fill one lane.
  const Mask undefined = calculate(step, scratch_, std::span(numbers).first(lane_count));
  return lane_count != 1  ? pool_.value_of(numbers, known & ~undefined)
         : undefined == 0 ? Value{.number = numbers[0], .known = known}
                          : Value();
}

Value Warp::remembered(const Step& step, const Inputs& inputs, Mask known) {
  constexpr std::size_t kept = 1024;
  const Question question{
      inputs[0]->number, inputs[1]->number, inputs[0]->lanes, inputs[1]->lanes, known,
      step.op,           step.bits,         step.result_bits, step.is_signed};
  recent_.resize(kept);
  auto& [asked, answer] = recent_[hash_of(&question, sizeof question) % kept];
  if (asked != question) {
    asked = question;
    answer = calculated(step, inputs, known, warp_size);
  }
  return answer;
}

Value Warp::evaluate_numbers(const Step& step) {
  static constexpr Value absent = uniform(0);
  Inputs inputs{};
  Mask known = all_lanes;
  Causes causes = 0;
  bool is_uniform = true;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& input =
        *(inputs[i] = step.inputs[i] == none ? &absent : &registers_[step.inputs[i]]);
    known &= input.known;
    causes |= input.causes;
    is_uniform &= input.lanes == 0;
  }
  const Value& left = *inputs[0];
  const Value& right = *inputs[1];
  // One operand can settle the result: a zero for `and`, and a true for `or`.
  if (step.op == Op::bit_and || step.op == Op::multiply) {
    known |= (left.known & ~pool_.nonzero(left)) | (right.known & ~pool_.nonzero(right));
  } else if (step.op == Op::bit_or && step.bits == 1) {
    known |= pool_.nonzero(left) | pool_.nonzero(right);
  }
  if ((causes & by_guess) != 0 && (step.op == Op::equal || step.op == Op::less)) {
    return {.causes = causes & ~by_guess};
  }
  Value result;
  if (known != 0 && !mixes_variables(step, left, right)) {
    result = is_uniform || reads_past_two(step.op)
                 ? calculated(step, inputs, known, is_uniform ? 1 : warp_size)
                 : remembered(step, inputs, known);
  }
  result.variable = pointee_of(step, left, right);
  // What a mask or a remainder leaves of an argument is bounded by the code.
  const bool is_bounded =
      step.bits > 1 && right.known != 0 &&
      ((step.op == Op::bit_and && right.number < 0x10000) || step.op == Op::remainder);
  result.causes =
      is_bounded && (causes & by_argument) != 0 ? (causes & ~by_argument) | by_grid : causes;
  return result;
}

Value Warp::evaluate(const Step& step, Mask active) {
  if ((step.op == Op::select || step.op == Op::shuffle) && step.inputs[2] == none) {
    return {.causes = by_thread}; // The instruction lacks operands, which is for ptxas to report.
  }
  switch (step.op) {
  case Op::select: {
    const Guard guard = guard_of({.guard = step.inputs[2]}, active);
    return choose(guard, registers_[step.inputs[0]], registers_[step.inputs[1]], active);
  }
  case Op::shuffle:
    return shuffle(step, active);
  case Op::elect: {
    Lanes numbers{};
    numbers[0] = 1;
    Value elected = pool_.value_of(numbers, (active & 1U) != 0 ? active : 0);
    elected.causes = by_thread;
    return elected;
  }
  case Op::load: {
    // A load from one address is as good as an argument. One that differs by thread is data.
    const Causes causes = registers_[step.inputs[0]].causes & (by_thread | by_grid);
    return {.causes = causes != 0 ? causes : by_argument};
  }
  case Op::opaque:
    return {.causes = by_thread};
  default:
    return evaluate_numbers(step);
  }
}

} // namespace ptxres::flow
