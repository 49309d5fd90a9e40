#include "ptxres/host/state.h"

namespace ptxres::host {
namespace {

/// The most bytes of a fill or a copy that are followed one item at a time.
constexpr std::uint64_t longest_block = 1024;

/// Where addresses are fixed, any number may be one.
Value literal(const State& state, std::uint64_t number) {
  const Value value = Value::number(number);
  return state.address_in(value) ? state.address_value(number) : value;
}

Value pointer_to(const State& state, const Operand& memory) {
  if (memory.kind == OperandKind::in_program) {
    return state.address_value(memory.value);
  }
  if (memory.base != abi::no_register && memory.index == abi::no_register &&
      state.registers[memory.base].kind == ValueKind::stack &&
      is_near(state.registers[memory.base].bits + memory.value)) {
    return Value::place(ValueKind::stack, state.registers[memory.base].bits + memory.value);
  }
  Value pointer = literal(state, memory.value);
  if (memory.base != abi::no_register) {
    pointer = memory.value == 0 ? state.registers[memory.base]
                                : state.sum(state.registers[memory.base], pointer);
  }
  if (memory.index == abi::no_register) {
    return pointer;
  }
  Value index = state.registers[memory.index];
  if (memory.scale != 1) {
    index = index.constant() ? Value::number(index.bits * memory.scale) : state.blur(index);
  }
  return state.sum(pointer, index);
}

void write_operand(State& state, const Operand& operand, const Value& value) {
  if (operand.kind == OperandKind::in_register) {
    Value& word = state.registers[operand.base];
    word = operand.clears_rest ? state.extract(value, 0, operand.size)
                               : state.insert(word, value, operand.shift, operand.size);
  } else if (operand.kind == OperandKind::in_memory || operand.kind == OperandKind::in_program) {
    state.store(pointer_to(state, operand), operand.size, value);
  }
}

Value sign_extended(Value value, unsigned size) {
  if (size >= 8) {
    return value;
  }
  const std::uint64_t sign = std::uint64_t{1} << ((size * 8) - 1);
  if ((value.known & sign) == 0) {
    value.known &= mask_of(size);
  } else if ((value.bits & sign) != 0) {
    value.bits |= ~mask_of(size);
  }
  return value;
}

Value combined(State& state, const Step& step) {
  const Value left = read_operand(state, step.target);
  const Value right = read_operand(state, step.source);
  const bool moves_stack =
      step.target.kind == OperandKind::in_register && step.target.base == abi::stack_pointer;
  if (moves_stack && (step.op == Op::bit_and || (step.op == Op::subtract && !right.constant()))) {
    // No code reaches across such a gap with a constant offset, so its true size does not matter.
    return state.sum(left, Value::number(static_cast<std::uint64_t>(-stack_gap)));
  }
  if (step.op == Op::add) {
    return state.sum(left, right);
  }
  if (step.op == Op::subtract && right.constant()) {
    return state.sum(left, Value::number(0 - right.bits));
  }
  Value result = calculate(step.op, left, right, step.target.size);
  const Value origins = state.blur(left, right);
  result.marks = origins.marks;
  result.frames = origins.frames;
  return result;
}

void repeat(State& state, const Step& step) {
  Value& target = state.registers[abi::block_target];
  Value& source = state.registers[abi::block_source];
  const std::uint64_t count =
      state.registers[abi::block_count].constant().value_or(longest_block + 1);
  const unsigned size = step.source.size;
  const bool is_followed = count <= longest_block / size;
  if (!is_followed) {
    target = state.blur(target);
    source = step.op == Op::copy ? state.blur(source) : source;
  }
  for (std::uint64_t i = 0; i < (is_followed ? count : 1); ++i) {
    state.store(target, size, read_operand(state, step.source));
    target = state.sum(target, Value::number(size));
    source = step.op == Op::copy ? state.sum(source, Value::number(size)) : source;
  }
  state.registers[abi::block_count] = Value::number(0);
}

Value result_of(State& state, const Step& step) {
  switch (step.op) {
  case Op::move:
    return read_operand(state, step.source);
  case Op::sign_extend:
    return sign_extended(read_operand(state, step.source), step.source.size);
  case Op::address_of:
    return pointer_to(state, step.source);
  case Op::mix:
    return state.blur(read_operand(state, step.source));
  case Op::mix_in: {
    const Value before = read_operand(state, step.target);
    return state.blur(before, read_operand(state, step.source));
  }
  case Op::set_if: {
    const std::optional<bool> taken = holds(state, step.condition);
    return taken ? Value::number(*taken ? 1 : 0) : Value();
  }
  case Op::move_if: {
    const std::optional<bool> taken = holds(state, step.condition);
    const Value before = read_operand(state, step.target);
    const Value after = read_operand(state, step.source);
    return !taken ? state.either(before, after) : *taken ? after : before;
  }
  default:
    return combined(state, step);
  }
}

std::optional<bool> is_zero(const Value& value, unsigned size) {
  if ((value.bits & value.known & mask_of(size)) != 0) {
    return false;
  }
  return value.constant(size) ? std::optional(true) : std::nullopt;
}

} // namespace

Value read_operand(State& state, const Operand& operand) {
  switch (operand.kind) {
  case OperandKind::number:
    return literal(state, operand.value);
  case OperandKind::address:
    return state.address_value(operand.value);
  case OperandKind::in_register:
    return state.extract(state.registers[operand.base], operand.shift, operand.size);
  case OperandKind::in_memory:
  case OperandKind::in_program:
    return state.load(pointer_to(state, operand), operand.size);
  default:
    return {};
  }
}

std::optional<bool> holds(const State& state, Condition condition) {
  if (condition == Condition::always) {
    return true;
  }
  if (condition == Condition::other || !state.is_zero) {
    return std::nullopt;
  }
  return *state.is_zero == (condition == Condition::zero);
}

void execute(State& state, const Step& step) {
  if (step.op == Op::fill || step.op == Op::copy) {
    repeat(state, step);
  } else if (step.op != Op::nothing) {
    const Value result = result_of(state, step);
    if (step.op != Op::compare && step.op != Op::test) {
      write_operand(state, step.target, result);
    }
    if (step.flag == FlagEffect::from_result) {
      state.is_zero = is_zero(result, step.target.size);
    }
  }
  if (step.flag == FlagEffect::unknown) {
    state.is_zero.reset();
  }
}

} // namespace ptxres::host
