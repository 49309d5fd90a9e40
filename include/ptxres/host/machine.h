#pragma once

#include "ptxres/host/program.h"

#include <array>
#include <cstdint>
#include <vector>

/// All that the layer knows of the processor: its instructions as simple steps, its calling
/// convention and its relocations. `x86_64.cpp` is the one implementation.
namespace ptxres::host {

/// A 64-bit word of the processor's state. A vector register is two of them.
using Register = std::uint8_t;

namespace abi {
inline constexpr std::uint16_t elf_machine = 62;
inline constexpr Register register_count = 53;
inline constexpr Register no_register = 0xFF;
inline constexpr Register stack_pointer = 4;
inline constexpr std::array<Register, 2> results{0, 2};
inline constexpr std::array<Register, 6> arguments{7, 6, 2, 1, 8, 9};
/// A callee leaves these as it found them.
inline constexpr std::array<Register, 6> preserved{3, 5, 12, 13, 14, 15};
inline constexpr std::int64_t return_address_bytes = 8;
/// What `Op::fill` and `Op::copy` work on.
inline constexpr Register block_target = 7;
inline constexpr Register block_source = 6;
inline constexpr Register block_count = 1;
/// These hold a value only between the steps of one instruction.
inline constexpr Register first_temporary = 49;
} // namespace abi

enum class OperandKind : std::uint8_t {
  /// A value of which nothing is known.
  unknown,
  number,
  /// A place in the program, wherever that is loaded.
  address,
  in_register,
  /// At `base + index * scale + value`.
  in_memory,
  /// At the place in the program that `value` gives.
  in_program,
};

struct Operand {
  OperandKind kind = OperandKind::unknown;
  Register base = abi::no_register;
  Register index = abi::no_register;
  std::uint8_t scale = 1;
  /// In bytes. Only the operands of `Op::mix` may be larger than a word.
  std::uint16_t size = 8;
  /// For a register: its first byte in the word, and whether a write zeroes the rest of the word.
  std::uint8_t shift = 0;
  bool clears_rest = false;
  std::uint64_t value = 0;
};

enum class Op : std::uint8_t {
  nothing,
  move,
  sign_extend,
  address_of,
  /// The target becomes an unknown function of the source; `mix_in` of its old value too.
  mix,
  mix_in,
  /// These eight combine the target with the source.
  add,
  subtract,
  multiply,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  /// These two only set the flag.
  compare,
  test,
  set_if,
  move_if,
  /// These two repeat for items of the source's size.
  fill,
  copy,
  /// From here on a step may change the flow of control. Its source is where to.
  jump,
  call,
  tail_call,
  leave,
  stop,
};

/// Only the flag that says "zero" or "equal" is followed.
enum class Condition : std::uint8_t { always, zero, not_zero, other };
enum class FlagEffect : std::uint8_t { kept, from_result, unknown };

struct Step {
  static constexpr std::uint32_t none = 0xFFFF'FFFF;

  Operand target;
  Operand source;
  /// Of its instruction.
  std::uint32_t address = 0;
  Op op = Op::nothing;
  Condition condition = Condition::always;
  FlagEffect flag = FlagEffect::kept;
  /// `read_body` fills in the rest. Whether a jump or an exception leads here.
  bool is_label = false;
  /// The step that a jump goes to, or that an exception from a call resumes at.
  std::uint32_t label = none;
  /// The bytes of arguments that such an exception drops from the stack.
  std::uint32_t dropped_bytes = 0;
};

struct Instruction {
  /// 0 if the bytes are no instruction.
  std::uint8_t length = 0;
  /// Whether its meaning depends on its own address.
  bool is_relative = false;
};

/// Appends one step or more for the instruction that `code` starts with.
Instruction decode_instruction(std::string_view code, Address address, std::vector<Step>& steps);

/// Bytes of code that may refer to an address.
struct Reference {
  std::uint32_t place = 0;
  std::uint32_t target = 0;
};

/// Appends every reference in the range, but for short jumps, without decoding it. Bytes that only
/// look like one are among them.
void find_references(const Program& program, Range range, std::vector<Reference>& found);
/// The same for the short jumps to one address.
void find_short_jumps(const Program& program, Address target, std::vector<Reference>& found);

/// What a type of relocation writes.
struct RelocationRule {
  enum class Base : std::uint8_t { unknown, symbol, table_slot, load_address };
  Base base = Base::unknown;
  std::uint8_t size = 0;
  /// Whether the place's own address is subtracted.
  bool is_relative = false;
};

RelocationRule relocation_rule(std::uint32_t type);

} // namespace ptxres::host
