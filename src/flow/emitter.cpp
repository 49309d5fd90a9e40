#include "ptxres/flow/emitter.h"

#include "ptxres/flow/value.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

Initial special_register(const ptx::Operand& operand) {
  using enum Initial::Kind;
  constexpr std::uint64_t warp_threads = 32;
  const bool has_dimension = operand.selector >= 'x' && operand.selector <= 'z';
  if (has_dimension && is_one_of(operand.text, {"%tid", "%ntid"})) {
    return {operand.text == "%tid" ? thread_index : block_size,
            static_cast<std::uint64_t>(operand.selector - 'x')};
  }
  if (operand.text == "WARP_SZ") {
    return {number, warp_threads};
  }
  if (operand.text == "%laneid") {
    return {lane_index};
  }
  const std::uint64_t name = hash_of(operand.text.data(), operand.text.size(),
                                     static_cast<unsigned char>(operand.selector));
  if (operand.text.starts_with("%reserved_smem_offset") && !operand.text.ends_with("cap")) {
    return {reserved_address, name};
  }
  if (is_one_of(operand.text, {"%cluster_ctarank", "%cluster_ctaid"})) {
    return {cluster_rank, name};
  }
  if (starts_with_any(operand.text, {"%ctaid", "%nctaid", "%cluster", "%nclusterid"})) {
    return {grid, name};
  }
  return operand.text.ends_with("smem_size") ? Initial{shared_size, name} : Initial{};
}

} // namespace

std::array<Reg, 4> inputs(std::initializer_list<Reg> registers) {
  std::array<Reg, 4> all{none, none, none, none};
  std::ranges::copy(registers, all.begin());
  return all;
}

Reg Emitter::add_registers(std::uint32_t count) {
  const auto first = static_cast<Reg>(program_.registers.size());
  program_.registers.resize(first + count);
  return first;
}

void Emitter::start(const Frame& frame, const ptx::Instruction& instruction) {
  frame_ = &frame;
  instruction_ = &instruction;
  mnemonic_ = before(instruction.opcode, ".");
  operands_ = frame.function->code.operands_of(instruction);
}

bool Emitter::has(std::string_view modifier) const {
  for (std::string_view rest = after(opcode(), "."); !rest.empty(); rest = after(rest, ".")) {
    if (consume(rest, modifier) && (rest.empty() || rest.front() == '.' || rest.front() == ':')) {
      return true;
    }
  }
  return false;
}

std::span<const ptx::Operand> Emitter::operands_at(std::uint32_t position) const {
  const auto found = std::ranges::equal_range(operands_, position, {}, &ptx::Operand::position);
  return {found.begin(), found.end()};
}

Reg Emitter::initial(Initial value) {
  const auto [known, is_new] = initials_.try_emplace({value.kind, value.value});
  if (is_new) {
    known->second = add_registers(1);
    program_.registers.back() = value;
  }
  return known->second;
}

Reg Emitter::value_of(const ptx::Operand& operand) {
  const auto displacement = static_cast<std::uint64_t>(operand.displacement);
  if (!operand.is_exact || (operand.kind == ptx::OperandKind::reg && operand.selector != 0)) {
    note_escape(operand);
    return initial({});
  }
  if (operand.kind == ptx::OperandKind::number) {
    return number(operand.is_address ? 0 : displacement);
  }
  const Reg named = operand.kind == ptx::OperandKind::reg ? frame_->first_register + operand.id
                    : operand.kind == ptx::OperandKind::variable
                        ? initial({Initial::Kind::address, operand.id})
                        : initial(special_register(operand));
  if (operand.is_negated) {
    return compute({.op = Op::bit_xor, .bits = 1, .inputs = inputs({named, number(1)})});
  }
  return displacement == 0 || operand.is_address
             ? named
             : compute(
                   {.op = Op::add, .bits = 64, .inputs = inputs({named, number(displacement)})});
}

Reg Emitter::input(std::uint32_t position) {
  const std::span<const ptx::Operand> found = operands_at(position);
  return found.size() == 1 ? value_of(found.front()) : initial({});
}

Reg Emitter::target_of(const ptx::Operand& operand) {
  return operand.kind == ptx::OperandKind::reg ? frame_->first_register + operand.id
                                               : add_registers(1);
}

Reg Emitter::parameter_slot(ptx::VariableId variable, std::int64_t offset, std::uint64_t bytes) {
  if (std::ranges::count(frame_->function->params, variable) != 0) {
    return none;
  }
  const auto passed = frame_->passed.find(variable);
  const auto [owner, name] =
      passed != frame_->passed.end() ? passed->second : std::pair(frame_->first_register, variable);
  const auto [slot, is_new] = slots_.try_emplace({owner, name, offset, bytes});
  return slot->second = is_new ? add_registers(1) : slot->second;
}

Step& Emitter::append(const Step& step) {
  Step& added = program_.steps.emplace_back(step);
  added.function = frame_->function;
  added.instruction = instruction_;
  return added;
}

Reg Emitter::compute(const Step& step) { return append(step).result = add_registers(1); }

Step& Emitter::emit(const Step& step) {
  Step& added = append(step);
  if (instruction_->guarded) {
    added.guard =
        instruction_->guard == none ? initial({}) : frame_->first_register + instruction_->guard;
    added.guard_negated = instruction_->guard_negated;
  }
  return added;
}

void Emitter::emit_unknown_results() {
  // PTX puts results first. Taking a first operand that is only read for one errs towards unknown.
  for (const ptx::Operand& operand : operands_at(0)) {
    if (operand.kind == ptx::OperandKind::reg && !operand.is_address) {
      emit({.op = Op::opaque, .result = target_of(operand)});
    }
  }
  for (const ptx::Operand& operand : operands_) {
    if (!operand.is_address) {
      note_escape(operand);
    }
  }
}

void Emitter::note_escape(const ptx::Operand& operand) {
  if (operand.kind == ptx::OperandKind::reg) {
    program_.escapes.push_back({frame_->first_register + operand.id, instruction_});
  } else if (operand.kind == ptx::OperandKind::variable) {
    program_.escapes.push_back({initial({Initial::Kind::address, operand.id}), instruction_});
  }
}

Program Emitter::finish() {
  program_.steps.push_back({.op = Op::exit});
  for (const auto& [place, slot] : slots_) {
    if (!read_slots_.contains(slot)) {
      program_.escapes.push_back({slot, nullptr});
    }
  }
  return std::move(program_);
}

} // namespace ptxres::flow
