#include "ptxres/host/machine.h"

#include <Zydis/Decoder.h>
#include <algorithm>
#include <bit>
#include <cstring>

namespace ptxres::host {
namespace {

constexpr Register frame_pointer = 5;
constexpr Register first_vector = 16;
/// Stands for all the state that is not followed, such as the upper parts of wide vectors.
constexpr Register other_state = 48;
constexpr Register temporary = abi::first_temporary;

Operand whole(unsigned word) {
  return {.kind = OperandKind::in_register, .base = static_cast<Register>(word)};
}
Operand immediate(std::uint64_t value) { return {.kind = OperandKind::number, .value = value}; }
Operand top_of_stack() { return {.kind = OperandKind::in_memory, .base = abi::stack_pointer}; }
bool is_vector(const Operand& operand) {
  return operand.kind == OperandKind::in_register && operand.base >= first_vector;
}

/// `size` bytes of a vector or of memory, from byte `offset` on.
Operand piece(Operand operand, unsigned offset, unsigned size) {
  operand.size = static_cast<std::uint16_t>(size);
  if (is_vector(operand)) {
    operand.base = static_cast<Register>(operand.base + (offset / 8));
    operand.shift = static_cast<std::uint8_t>(offset % 8);
  } else if (operand.kind != OperandKind::in_register) {
    operand.value += offset;
  }
  return operand;
}

Operand register_operand(ZydisRegister name) {
  const ZydisRegisterClass group = ZydisRegisterGetClass(name);
  const unsigned number = static_cast<std::uint8_t>(ZydisRegisterGetId(name));
  if (group >= ZYDIS_REGCLASS_GPR8 && group <= ZYDIS_REGCLASS_GPR64) {
    // The byte registers list ah to bh after bl, which moves the others up by four.
    Operand operand = whole(group == ZYDIS_REGCLASS_GPR8 && number >= 4 ? number - 4 : number);
    operand.size = static_cast<std::uint16_t>(1U << (group - ZYDIS_REGCLASS_GPR8));
    operand.shift = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? 1 : 0;
    operand.clears_rest = operand.size == 4;
    return operand;
  }
  if (group >= ZYDIS_REGCLASS_XMM && group <= ZYDIS_REGCLASS_ZMM && number < 16) {
    return piece(whole(first_vector + (2 * number)), 0, 16U << (group - ZYDIS_REGCLASS_XMM));
  }
  return whole(other_state);
}

/// Turns one instruction into steps. One that it has no rule for makes all that it writes unknown.
class Lowering {
public:
  Lowering(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand* operands,
           Address address, std::vector<Step>& steps)
      : instruction_(instruction), operands_(operands), address_(address), steps_(steps) {}

  void lower() {
    const std::size_t first = steps_.size();
    if (!lower_control() && !(is_plain() && (lower_integer() || lower_stack() || lower_vector()))) {
      lower_unknown();
    }
    if (steps_.size() == first) {
      emit(Op::nothing);
    }
    const ZydisAccessedFlags* flags = instruction_.cpu_flags;
    if (steps_.back().flag == FlagEffect::kept && flags != nullptr &&
        ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & ZYDIS_CPUFLAG_ZF) !=
            0) {
      steps_.back().flag = FlagEffect::unknown;
    }
  }

private:
  [[nodiscard]] Operand operand(std::size_t index) const {
    const ZydisDecodedOperand& given = operands_[index];
    const Address next = address_ + instruction_.length;
    if (given.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      return register_operand(given.reg.value);
    }
    if (given.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      return given.imm.is_relative != 0
                 ? Operand{.kind = OperandKind::address, .value = next + given.imm.value.u}
                 : immediate(given.imm.value.u);
    }
    if (given.type != ZYDIS_OPERAND_TYPE_MEMORY) {
      return {};
    }
    Operand memory{.kind = OperandKind::in_memory,
                   .scale = std::max<std::uint8_t>(given.mem.scale, 1),
                   .size = static_cast<std::uint16_t>(std::max(given.size / 8, 1)),
                   .value = static_cast<std::uint64_t>(given.mem.disp.value)};
    if (given.mem.base == ZYDIS_REGISTER_RIP) {
      memory.kind = OperandKind::in_program;
      memory.value += next;
    } else if (given.mem.base != ZYDIS_REGISTER_NONE) {
      memory.base = register_operand(given.mem.base).base;
    }
    if (given.mem.index != ZYDIS_REGISTER_NONE) {
      memory.index = register_operand(given.mem.index).base;
    }
    const bool is_per_thread =
        given.mem.segment == ZYDIS_REGISTER_FS || given.mem.segment == ZYDIS_REGISTER_GS;
    if (is_per_thread || given.mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
        instruction_.address_width != 64) {
      memory.kind = OperandKind::in_memory;
      memory.index = other_state;
    }
    return memory;
  }

  /// Whether it has no mask, and works only on registers that are followed in full.
  [[nodiscard]] bool is_plain() const {
    for (std::size_t i = 0; i < instruction_.operand_count_visible; ++i) {
      const Operand each = operand(i);
      if (each.size > 16 || (each.kind == OperandKind::in_register && each.base == other_state)) {
        return false;
      }
    }
    return instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
           instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
  }

  [[nodiscard]] bool is_repeated() const {
    return (instruction_.attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
  }

  /// Each conditional instruction has its condition in the low half of its opcode.
  [[nodiscard]] Condition condition() const {
    const unsigned code = instruction_.opcode & 0xFU;
    return code == 4 ? Condition::zero : code == 5 ? Condition::not_zero : Condition::other;
  }

  bool emit(Op op, const Operand& target = {}, const Operand& source = {},
            FlagEffect flag = FlagEffect::kept, Condition when = Condition::always) {
    steps_.push_back({target, source, static_cast<std::uint32_t>(address_), op, when, flag});
    return true;
  }

  bool lower_control() {
    switch (instruction_.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
      return true;
    case ZYDIS_CATEGORY_CALL:
      return emit(Op::call, {}, operand(0));
    case ZYDIS_CATEGORY_RET:
      return emit(Op::leave);
    case ZYDIS_CATEGORY_UNCOND_BR:
      return instruction_.mnemonic == ZYDIS_MNEMONIC_JMP && emit(Op::jump, {}, operand(0));
    case ZYDIS_CATEGORY_COND_BR:
      if (instruction_.operand_count_visible == 0) {
        return false;
      }
      lower_unknown(); // `loop` counts down.
      return emit(Op::jump, {}, operand(0), FlagEffect::kept, condition());
    default:
      return (instruction_.mnemonic == ZYDIS_MNEMONIC_UD2 ||
              instruction_.mnemonic == ZYDIS_MNEMONIC_HLT) &&
             emit(Op::stop);
    }
  }

  bool lower_integer() {
    const std::size_t count = instruction_.operand_count_visible;
    const Operand target = operand(0);
    const Operand source = operand(1);
    const auto arithmetic = [&](Op op, const Operand& with) {
      return emit(op, target, with, FlagEffect::from_result);
    };
    const auto clears = [&](Op op) {
      return names_one_register(0, 1) ? arithmetic(Op::move, immediate(0)) : arithmetic(op, source);
    };
    if (instruction_.meta.category == ZYDIS_CATEGORY_CMOV ||
        instruction_.meta.category == ZYDIS_CATEGORY_SETCC) {
      return emit(count == 1 ? Op::set_if : Op::move_if, target, source, FlagEffect::kept,
                  condition());
    }
    if (instruction_.meta.category == ZYDIS_CATEGORY_STRINGOP && is_repeated()) {
      const unsigned opcode = instruction_.opcode & 0xFEU;
      return (opcode == 0xAA || opcode == 0xA4) &&
             emit(opcode == 0xAA ? Op::fill : Op::copy, {}, source);
    }
    switch (instruction_.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
      return emit(Op::move, target, source);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
      return emit(Op::sign_extend, target, source);
    case ZYDIS_MNEMONIC_LEA:
      return emit(Op::address_of, target, source);
    case ZYDIS_MNEMONIC_ADD:
      return arithmetic(Op::add, source);
    case ZYDIS_MNEMONIC_INC:
      return arithmetic(Op::add, immediate(1));
    case ZYDIS_MNEMONIC_DEC:
      return arithmetic(Op::subtract, immediate(1));
    case ZYDIS_MNEMONIC_SUB:
      return clears(Op::subtract);
    case ZYDIS_MNEMONIC_XOR:
      return clears(Op::bit_xor);
    case ZYDIS_MNEMONIC_AND:
      return arithmetic(Op::bit_and, source);
    case ZYDIS_MNEMONIC_OR:
      return arithmetic(Op::bit_or, source);
    case ZYDIS_MNEMONIC_CMP:
      return arithmetic(Op::compare, source);
    case ZYDIS_MNEMONIC_TEST:
      return arithmetic(Op::test, source);
    case ZYDIS_MNEMONIC_SHL:
      return emit(Op::shift_left, target, source);
    case ZYDIS_MNEMONIC_SHR:
      return emit(Op::shift_right, target, source);
    case ZYDIS_MNEMONIC_BTS:
      return source.kind == OperandKind::number &&
             emit(Op::bit_or, target,
                  immediate(std::uint64_t{1} << (source.value % (target.size * 8U))));
    case ZYDIS_MNEMONIC_IMUL:
      return count >= 2 && (count == 2 || emit(Op::move, target, source)) &&
             emit(Op::multiply, target, operand(count - 1));
    default:
      return false;
    }
  }

  bool lower_stack() {
    const Operand pointer = whole(abi::stack_pointer);
    const auto pop = [&](const Operand& target) {
      emit(Op::move, whole(temporary), top_of_stack());
      emit(Op::add, pointer, immediate(8));
      return emit(Op::move, target, whole(temporary));
    };
    if (instruction_.operand_width != 64) {
      return false;
    }
    switch (instruction_.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
      emit(Op::move, whole(temporary), operand(0));
      emit(Op::subtract, pointer, immediate(8));
      return emit(Op::move, top_of_stack(), whole(temporary));
    case ZYDIS_MNEMONIC_POP:
      return pop(operand(0));
    case ZYDIS_MNEMONIC_LEAVE:
      return emit(Op::move, pointer, whole(frame_pointer)) && pop(whole(frame_pointer));
    default:
      return false;
    }
  }

  [[nodiscard]] bool names_one_register(std::size_t left, std::size_t right) const {
    return operands_[left].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands_[right].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands_[left].reg.value == operands_[right].reg.value;
  }

  /// Fills the first operand with pieces of equal size, which may come from that operand itself.
  bool assemble(std::initializer_list<Operand> pieces) {
    const auto size = static_cast<unsigned>(16 / pieces.size());
    for (unsigned i = 0; i < pieces.size(); ++i) {
      emit(Op::move, whole(temporary + i), pieces.begin()[i]);
    }
    for (unsigned i = 0; i < pieces.size(); ++i) {
      Operand target = piece(operand(0), i * size, size);
      target.clears_rest = target.shift == 0;
      emit(Op::move, target, whole(temporary + i));
    }
    return true;
  }

  /// The moves and shuffles with which compilers copy structures and pair up their fields.
  bool lower_vector() {
    std::size_t count = instruction_.operand_count_visible;
    const Operand target = operand(0);
    const Operand choice = count == 0 ? Operand() : operand(count - 1);
    count -= choice.kind == OperandKind::number ? 1 : 0;
    if (count < 2) {
      return false;
    }
    // An AVX form names both of its sources. In the older form the first is also the target.
    const Operand left = operand(count - 2);
    const Operand right = operand(count - 1);
    const auto chosen = [&](const Operand& from, unsigned lane) {
      return piece(from, static_cast<unsigned>(choice.value >> (2 * lane) & 3U) * 4, 4);
    };
    switch (instruction_.mnemonic) {
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVDQU:
      return emit(Op::move, piece(target, 0, 8), piece(right, 0, 8)) &&
             emit(Op::move, piece(target, 8, 8), piece(right, 8, 8));
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_VMOVD:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_VMOVQ:
      return is_vector(target)
                 ? assemble({piece(right, 0, std::min<unsigned>(right.size, 8)), immediate(0)})
                 : emit(Op::move, target, piece(right, 0, target.size));
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_VMOVSD:
    case ZYDIS_MNEMONIC_MOVLPS:
    case ZYDIS_MNEMONIC_VMOVLPS:
      if (!is_vector(target)) {
        return emit(Op::move, target, piece(right, 0, 8));
      }
      return assemble({piece(right, 0, 8), is_vector(right) || instruction_.opcode == 0x12
                                               ? piece(left, 8, 8)
                                               : immediate(0)});
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_VXORPS:
      return names_one_register(count - 2, count - 1) && assemble({immediate(0), immediate(0)});
    case ZYDIS_MNEMONIC_MOVHPS:
    case ZYDIS_MNEMONIC_VMOVHPS:
    case ZYDIS_MNEMONIC_MOVLHPS:
    case ZYDIS_MNEMONIC_VMOVLHPS:
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
      return is_vector(target) ? assemble({piece(left, 0, 8), piece(right, 0, 8)})
                               : emit(Op::move, target, piece(right, 8, 8));
    case ZYDIS_MNEMONIC_PUNPCKLDQ:
    case ZYDIS_MNEMONIC_VPUNPCKLDQ:
      return assemble(
          {piece(left, 0, 4), piece(right, 0, 4), piece(left, 4, 4), piece(right, 4, 4)});
    case ZYDIS_MNEMONIC_PSHUFD:
    case ZYDIS_MNEMONIC_VPSHUFD:
      return assemble({chosen(right, 0), chosen(right, 1), chosen(right, 2), chosen(right, 3)});
    case ZYDIS_MNEMONIC_PINSRD:
    case ZYDIS_MNEMONIC_VPINSRD:
    case ZYDIS_MNEMONIC_PINSRQ:
    case ZYDIS_MNEMONIC_VPINSRQ:
      return assemble({piece(left, 0, 8), piece(left, 8, 8)}) &&
             emit(Op::move,
                  piece(target, static_cast<unsigned>(choice.value * right.size % 16), right.size),
                  right);
    default:
      return false;
    }
  }

  /// Calls `use` for each word of an operand, with whether that word stands for more than itself.
  template <typename Use> void for_each_word(std::size_t index, Use use) const {
    const ZydisDecodedOperand& given = operands_[index];
    if (given.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const ZydisRegisterClass group = ZydisRegisterGetClass(given.reg.value);
      if (group == ZYDIS_REGCLASS_FLAGS || group == ZYDIS_REGCLASS_IP) {
        return;
      }
    }
    Operand each = operand(index);
    if (!is_vector(each)) {
      // A repeated instruction, or one that takes a bit's number, goes an unknown distance.
      if (each.kind == OperandKind::in_memory &&
          (is_repeated() || instruction_.meta.category == ZYDIS_CATEGORY_BITBYTE)) {
        each.index = other_state;
      }
      use(each, false);
      return;
    }
    if (each.base != other_state) {
      use(whole(each.base), given.size < 128);
      use(whole(each.base + 1U), given.size < 128);
    }
    if (each.size != 16) {
      use(whole(other_state), true);
    }
  }

  void lower_unknown() {
    bool has_source = false;
    const auto gather = [&] {
      for (std::size_t i = 0; i < instruction_.operand_count; ++i) {
        if ((operands_[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) {
          for_each_word(i, [&](const Operand& word, bool) {
            has_source = emit(has_source ? Op::mix_in : Op::mix, whole(temporary), word);
          });
        }
      }
    };
    // Memory goes first, since the registers that address it may change too.
    for (const ZydisOperandType type : {ZYDIS_OPERAND_TYPE_MEMORY, ZYDIS_OPERAND_TYPE_REGISTER}) {
      for (std::size_t i = 0; i < instruction_.operand_count; ++i) {
        if (operands_[i].type != type ||
            (operands_[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
          continue;
        }
        const bool is_certain = (operands_[i].actions & ZYDIS_OPERAND_ACTION_WRITE) != 0;
        for_each_word(i, [&](const Operand& word, bool is_partial) {
          if (!has_source) {
            gather();
          }
          has_source = has_source || emit(Op::mix, whole(temporary));
          emit(is_certain && !is_partial ? Op::mix : Op::mix_in, word, whole(temporary));
        });
      }
    }
  }

  const ZydisDecodedInstruction& instruction_;
  const ZydisDecodedOperand* operands_;
  Address address_;
  std::vector<Step>& steps_;
};

using Bytes = std::uint8_t __attribute__((vector_size(16)));

/// A bit for each of 16 bytes that a 32-bit displacement may follow: a call, a jump, the second
/// byte of a conditional jump, or the byte that selects an address relative to the instruction.
unsigned displacement_starts(const char* code) {
  Bytes before;
  Bytes bytes;
  std::memcpy(&before, code - 1, sizeof before);
  std::memcpy(&bytes, code, sizeof bytes);
  const auto hits = ((bytes & 0xFE) == 0xE8) | ((bytes & 0xC7) == 0x05) |
                    ((before == 0x0F) & ((bytes & 0xF0) == 0x80));
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(hits);
  const auto pack = [](std::uint64_t half) {
    return (half & 0x8040'2010'0804'0201U) * 0x0101'0101'0101'0101U >> 56U;
  };
  return static_cast<unsigned>(pack(halves[0]) | pack(halves[1]) << 8U);
}

std::uint32_t field_at(const char* code) {
  std::uint32_t field = 0;
  std::memcpy(&field, code, sizeof field);
  return field;
}

} // namespace

Instruction decode_instruction(std::string_view code, Address address, std::vector<Step>& steps) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction,
                                           operands.data()))) {
    return {};
  }
  Lowering(instruction, operands.data(), address, steps).lower();
  return {instruction.length, (instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0};
}

void find_references(const Program& program, Range range, std::vector<Reference>& found) {
  constexpr std::size_t stride = 64;
  const std::string_view code = program.bytes_at(range.begin).bytes();
  const std::size_t size = std::min<std::size_t>(range.size(), code.size());
  std::array<char, stride + 8> padded{};
  for (std::size_t at = 0; at < size; at += stride) {
    const char* block = code.data() + at;
    if (at == 0 || at + stride + 4 > code.size()) {
      // The byte before the range is taken to be the first of a conditional jump.
      padded = {at == 0 ? '\x0F' : block[-1]};
      code.copy(&padded[1], stride + 4, at);
      block = &padded[1];
    }
    const auto first = static_cast<std::uint32_t>(range.begin + at);
    const auto count = static_cast<std::uint32_t>(std::min(stride, size - at));
    std::uint64_t starts = 0;
    for (unsigned i = 0; i < stride; i += 16) {
      starts |= std::uint64_t{displacement_starts(block + i)} << i;
    }
    for (starts &= ~std::uint64_t{0} >> (stride - count); starts != 0; starts &= starts - 1) {
      const auto i = static_cast<std::uint32_t>(std::countr_zero(starts));
      found.push_back({first + i, first + i + 5 + field_at(block + i + 1)});
    }
    for (std::uint32_t i = 0; program.has_fixed_addresses && i < count; ++i) {
      if (const std::uint32_t target = field_at(block + i);
          target >= program.regions.front().range.begin && target < program.first_import) {
        found.push_back({first + i, target});
      }
    }
  }
}

void find_short_jumps(const Program& program, Address target, std::vector<Reference>& found) {
  const Region* region = program.region_at(target);
  if (region == nullptr || region->kind != RegionKind::code) {
    return;
  }
  const std::string_view code = region->content.bytes();
  const std::uint64_t offset = target - region->range.begin;
  for (std::uint64_t at = offset - std::min<std::uint64_t>(offset, 129);
       at <= offset + 126 && at + 1 < code.size(); ++at) {
    const auto opcode = static_cast<std::uint8_t>(code[at]);
    if ((opcode == 0xEB || opcode >> 4U == 7) &&
        at + 2 + static_cast<std::uint64_t>(static_cast<std::int8_t>(code[at + 1])) == offset) {
      found.push_back({static_cast<std::uint32_t>(region->range.begin + at),
                       static_cast<std::uint32_t>(target)});
    }
  }
}

RelocationRule relocation_rule(std::uint32_t type) {
  using enum RelocationRule::Base;
  switch (type) {
  case 1: // 64
  case 6: // GLOB_DAT
  case 7: // JUMP_SLOT
    return {symbol, 8};
  case 2: // PC32
  case 4: // PLT32
    return {symbol, 4, true};
  case 8: // RELATIVE
    return {load_address, 8};
  case 9:  // GOTPCREL
  case 41: // GOTPCRELX
  case 42: // REX_GOTPCRELX
    return {table_slot, 4, true};
  case 10: // 32
  case 11: // 32S
    return {symbol, 4};
  case 24: // PC64
    return {symbol, 8, true};
  default:
    return {};
  }
}

} // namespace ptxres::host
