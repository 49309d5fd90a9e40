#pragma once

#include "ptxres/ptx/module.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

/// A function and its callees as one list of small typed steps. Only integers and predicates are
/// modelled; every other result is unknown.
namespace ptxres::flow {

using Reg = std::uint32_t;
using ptx::none;

enum class Op : std::uint8_t {
  // Functions of up to four numbers. A predicate is a number of one bit.
  move,
  convert,
  add,
  subtract,
  multiply,
  multiply_high,
  multiply_wide,
  divide,
  remainder,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  funnel_left,
  funnel_right,
  extract,
  insert,
  permute,
  logic3,
  count_ones,
  leading_zeros,
  equal,
  less,
  // Other results.
  select,
  shuffle,
  elect,
  load,
  opaque,
  // Effects, which an observer is told of.
  access,
  barrier,
  /// Takes or gives back registers or tensor memory.
  allocate,
  // The end of a block.
  jump,
  jump_table,
  exit,
  trap,
};

/// Whether a function of numbers can read a third and a fourth input.
constexpr bool reads_past_two(Op op) { return op >= Op::funnel_left && op <= Op::logic3; }
constexpr bool is_effect(Op op) { return op >= Op::access && op < Op::jump; }
constexpr bool ends_block(Op op) { return op >= Op::jump; }

/// How the lanes of an access are served, for bank conflicts.
enum class Pattern : std::uint8_t { load, store, atomic, matrix, copy, tile, other };

/// An access's inputs are its address, and the bytes that each lane touches. Those of a `tile` are
/// a matrix's descriptor, its rows, whether it is transposed, and if so the bytes of an element.
struct AccessShape {
  Pattern pattern = Pattern::other;
  /// Whether the instruction names shared memory. Otherwise only its address can tell.
  bool is_shared = false;
  /// Whether it names no space at all.
  bool is_generic = false;
  /// Whether it can be to another block of the cluster.
  bool is_remote = false;
  bool is_vector = false;
  /// Whether it copies a box of a tensor, whose real size is in a tensor map.
  bool is_box = false;
  /// The lanes whose address counts.
  std::uint32_t lanes = ~0U;
  std::int64_t displacement = 0;

  /// Shared addresses have 32 bits, whatever the width of the register. The top 8 of them can
  /// choose a block of the cluster, or make the address a generic one.
  [[nodiscard]] unsigned address_bits() const { return is_remote || is_generic ? 24 : 32; }
};

struct Step {
  Op op = Op::opaque;
  /// The width of the inputs; for `convert`, of the source, and `result_bits` of the result.
  std::uint8_t bits = 32;
  std::uint8_t result_bits = 32;
  bool is_signed = false;
  bool guard_negated = false;
  /// Whether its result is a generic pointer to shared memory.
  bool points_to_shared = false;
  Reg guard = none;
  Reg result = none;
  std::array<Reg, 4> inputs{none, none, none, none};
  /// For a jump, the step that it leads to; for a table, an index into `Program::tables`.
  std::uint32_t target = none;
  AccessShape access;
  const ptx::Function* function = nullptr;
  const ptx::Instruction* instruction = nullptr;
};

/// The bits of the result of a function of numbers.
constexpr unsigned result_width(const Step& step) {
  return step.op == Op::convert                        ? step.result_bits
         : step.op == Op::multiply_wide                ? std::min(2U * step.bits, 64U)
         : step.op == Op::equal || step.op == Op::less ? 1
                                                       : step.bits;
}

/// What a register holds before any step writes it.
struct Initial {
  enum class Kind : std::uint8_t {
    unknown,
    number,
    /// The address of variable `value`.
    address,
    /// An address in the shared memory that the driver reserves.
    reserved_address,
    /// `value` is the dimension.
    thread_index,
    block_size,
    lane_index,
    /// The same for a whole block: from its place in the grid, or from the kernel's arguments.
    /// `value` tells different ones apart.
    grid,
    cluster_rank,
    shared_size,
    argument,
  };
  Kind kind = Kind::unknown;
  std::uint64_t value = 0;
};

/// A value that goes where no step follows it: to memory, or into an instruction that is not
/// modelled.
struct Escape {
  Reg value;
  /// Null for a parameter that is not read as it was written.
  const ptx::Instruction* instruction;
};

struct Program {
  /// It starts at the first, and the last is an `exit`.
  std::vector<Step> steps;
  /// One for each register.
  std::vector<Initial> registers;
  std::vector<std::vector<std::uint32_t>> tables;
  std::vector<Escape> escapes;
  /// Those of the root.
  LaunchBounds bounds;
};

/// Whether it reads the y or z of a thread's index or of the block's size, so that a count of
/// threads does not say what its block is.
bool needs_block_shape(const Program& program);

/// `root` with its direct calls in line. A call that cannot be followed may do anything. Nothing if
/// a branch has no known target. The module must have the functions' code.
std::optional<Program> decode(const ptx::Module& module, ptx::FunctionId root);

} // namespace ptxres::flow
