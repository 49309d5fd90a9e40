#include "ptxres/lint/values.h"

#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::optional<std::uint64_t> compare(std::string_view opcode, std::int64_t left,
                                     std::int64_t right) {
  const std::string_view test = before(after(opcode, "."), ".");
  if (!contains(opcode, ".s") && std::min(left, right) < 0) {
    return std::nullopt;
  }
  if (!is_one_of(test, {"eq", "ne", "lt", "le", "gt", "ge"})) {
    return std::nullopt;
  }
  const bool holds = left == right ? is_one_of(test, {"eq", "le", "ge"})
                                   : test == "ne" || test.front() == (left < right ? 'l' : 'g');
  return holds ? 1 : 0;
}

std::optional<std::uint64_t> calculate(std::string_view opcode, std::uint64_t left,
                                       std::uint64_t right) {
  constexpr std::uint64_t word_bits = 32;
  if (opcode.starts_with("shl.") && right < word_bits) {
    return left << right;
  }
  if (starts_with_any(opcode, {"mul.lo.", "mul.wide.s"})) {
    return left * right;
  }
  return opcode.starts_with("setp.")
             ? compare(opcode, static_cast<std::int64_t>(left), static_cast<std::int64_t>(right))
             : std::nullopt;
}

} // namespace

std::vector<std::uint32_t> count_writes(const ptx::Code& code) {
  std::vector<std::uint32_t> writes(code.register_count);
  for (const std::uint32_t id : code.incoming_registers) {
    ++writes[id];
  }
  // PTX puts results first. Counting a first operand that is only read errs towards silence.
  for (const ptx::Instruction& instruction : code.instructions) {
    for (const ptx::Operand& operand : code.operands_of(instruction)) {
      if (operand.kind == ptx::OperandKind::reg && !operand.is_address && operand.position == 0) {
        ++writes[operand.id];
      }
    }
  }
  return writes;
}

Values::Values(const ptx::Code& code) : code_(&code), values_(code.register_count) {
  const std::vector<std::uint32_t> writes = count_writes(code);
  for (const ptx::Instruction& instruction : code.instructions) {
    const std::span<const ptx::Operand> operands = code.operands_of(instruction);
    if (operands.size() < 2 || instruction.guarded || operands[0].kind != ptx::OperandKind::reg ||
        operands[0].is_address || writes[operands[0].id] != 1) {
      continue;
    }
    std::optional<Known> result = evaluate(instruction);
    // Arithmetic on 32 bits wraps there, so a large constant is a negative one.
    if (result && contains(instruction.opcode, "32")) {
      result->offset =
          static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(result->offset)});
    }
    values_[operands[0].id] = result;
  }
}

std::optional<Known> Values::of(const ptx::Operand& operand) const {
  const auto displacement = static_cast<std::uint64_t>(operand.displacement);
  if (!operand.is_exact) {
    return std::nullopt;
  }
  if (operand.kind == ptx::OperandKind::variable || operand.kind == ptx::OperandKind::number) {
    return Known{operand.id, displacement};
  }
  const std::optional<Known> held =
      operand.kind == ptx::OperandKind::reg ? values_[operand.id] : std::nullopt;
  return held ? std::optional(Known{held->variable, held->offset + displacement}) : std::nullopt;
}

std::optional<Known> Values::evaluate(const ptx::Instruction& instruction) const {
  const std::span<const ptx::Operand> operands = code_->operands_of(instruction);
  const std::string_view opcode = instruction.opcode;
  const std::optional<Known> left = of(operands[1]);
  if (!left || operands.back().position + 1 != operands.size() ||
      contains_any(opcode, {".f", "16", "8", ".sat", ".cc"})) {
    return std::nullopt;
  }
  if (operands.size() == 2) {
    if (opcode == "not.pred") {
      return Known{.offset = left->offset == 0 ? 1U : 0U};
    }
    return starts_with_any(opcode, {"mov.", "cvta.", "cvt."}) ? left : std::nullopt;
  }
  const std::optional<Known> right = operands.size() == 3 ? of(operands[2]) : std::nullopt;
  if (!right || std::max(left->variable, right->variable) != ptx::none) {
    return std::nullopt;
  }
  const ptx::VariableId variable = std::min(left->variable, right->variable);
  if (opcode.starts_with("add.")) {
    return Known{variable, left->offset + right->offset};
  }
  const std::optional<std::uint64_t> value =
      variable == ptx::none ? calculate(opcode, left->offset, right->offset) : std::nullopt;
  return value ? std::optional(Known{.offset = *value}) : std::nullopt;
}

std::vector<bool> Values::reachable() const {
  const std::vector<ptx::Instruction>& instructions = code_->instructions;
  std::vector<bool> runs(instructions.size());
  std::vector<bool> seen(instructions.size());
  for (std::vector<std::size_t> starts{0}; !starts.empty();) {
    std::size_t at = starts.back();
    starts.pop_back();
    for (; at < instructions.size() && !seen[at]; ++at) {
      const ptx::Instruction& instruction = instructions[at];
      const std::optional<Known> guard =
          instruction.guard == ptx::none ? std::nullopt : values_[instruction.guard];
      seen[at] = true;
      if (guard && (guard->offset != 0) == instruction.guard_negated) {
        continue;
      }
      runs[at] = true;
      const std::string_view mnemonic = before(instruction.opcode, ".");
      const std::span<const ptx::Operand> operands = code_->operands_of(instruction);
      if (mnemonic == "bra" || mnemonic == "brx") {
        if (operands.size() != 1 || operands[0].id == ptx::none ||
            operands[0].kind != ptx::OperandKind::label) {
          return std::vector<bool>(instructions.size(), true); // It could go anywhere.
        }
        starts.push_back(operands[0].id);
      }
      if (is_one_of(mnemonic, {"bra", "ret", "exit"}) && (guard || !instruction.guarded)) {
        break;
      }
    }
  }
  return runs;
}

} // namespace ptxres
