#pragma once

#include "ptxres/support/io/source_text.h"
#include "ptxres/target/occupancy.h"

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// A parsed PTX file. Its names are views into the source text, which must outlive it, and its
/// places are offsets into that text.
namespace ptxres::ptx {

using VariableId = std::uint32_t;
using FunctionId = std::uint32_t;
inline constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

enum class Space : std::uint8_t {
  reg,
  shared,
  constant,
  global,
  local,
  param,
  texture,
  sampler,
  surface
};
enum class Linkage : std::uint8_t { internal, visible, weak, external, common };

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Linkage linkage = Linkage::internal;
  bool initialised = false;
  /// An array with no first dimension, whose size is 0 here.
  bool unsized = false;
  bool initialiser_names_function = false;
  bool initialiser_names_variable = false;
  /// Whether any instruction or initialiser names it.
  bool referenced = false;
  /// The function that declares it, or `none` at module scope.
  FunctionId owner = none;
  std::uint32_t offset = 0;
  /// Where its block closes; its own offset at module scope.
  std::uint32_t block_end = 0;
  /// The `.loc` in force at its first use, or `none`.
  std::uint32_t first_use = none;
  std::uint64_t element_size = 1;
  std::uint64_t size = 0;
  std::uint64_t align = 1;
};

enum class OperandKind : std::uint8_t { reg, variable, function, label, number, unknown };

/// A name or a number in an instruction. A vector gives one for each element.
struct Operand {
  OperandKind kind = OperandKind::unknown;
  /// Whether it is in brackets.
  bool is_address = false;
  /// Whether `displacement` is all that is added to it.
  bool is_exact = true;
  /// Whether a `!` stands before it.
  bool is_negated = false;
  /// The `x` of `%tid.x`, or 0.
  char selector = 0;
  /// Which of the instruction's comma-separated operands holds it.
  std::uint32_t position = 0;
  /// The variable, the function, a number that tells a register from the function's others, or the
  /// instruction that a label stands before.
  std::uint32_t id = none;
  /// The constant added to a name, or a number's value.
  std::int64_t displacement = 0;
  std::string_view text;
};

struct Instruction {
  /// With its modifiers: `ld.shared.v4.f32`.
  std::string_view opcode;
  std::uint32_t offset = 0;
  /// The `.loc` in force, or `none`.
  std::uint32_t loc = none;
  std::uint32_t first_operand = 0;
  std::uint32_t operand_count = 0;
  /// The guard's register, or `none`.
  std::uint32_t guard = none;
  bool guarded = false;
  bool guard_negated = false;
};

/// A list of labels is kept as an instruction with this opcode, which does nothing.
inline constexpr std::string_view branch_targets = ".branchtargets";

/// The instructions of a function, which accounting does not need.
struct Code {
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  /// Register ids are below this.
  std::uint32_t register_count = 0;
  /// The registers that arrive with a value: a function's `.reg` parameters and module-scope ones.
  std::vector<std::uint32_t> incoming_registers;

  [[nodiscard]] std::span<const Operand> operands_of(const Instruction& instruction) const {
    return std::span(operands).subspan(instruction.first_operand, instruction.operand_count);
  }
};

struct Span {
  std::uint32_t begin;
  std::uint32_t end;
};

struct Function {
  std::string_view name;
  Linkage linkage = Linkage::internal;
  bool is_entry = false;
  /// Whether an initialiser or an operand other than a call's target names it.
  bool address_taken = false;
  /// Whether it calls through a pointer or takes a function's address.
  bool uses_function_pointers = false;
  bool uses_alloca = false;
  bool spills_to_shared = false;
  /// Whether it names a barrier by a register, which `barriers` takes for the highest.
  bool has_barrier_in_register = false;
  std::uint32_t offset = 0;
  /// The body's `{`, or `none` for a prototype.
  std::uint32_t body = none;
  std::uint32_t body_end = none;
  std::uint32_t first_loc = none;
  /// The function that `.alias` makes it stand for, or `none`.
  FunctionId alias_of = none;
  /// The highest named barrier plus one.
  std::uint32_t barriers = 0;
  std::uint64_t virtual_registers = 0;
  LaunchBounds bounds;
  /// The text of `.maxntid`, `.minnctapersm` and `.maxnreg`, which tuning replaces.
  std::vector<Span> bound_directives;
  /// An entry's parameters, in order.
  std::vector<VariableId> params;
  /// A device function's `.param` results and parameters, in order.
  std::vector<VariableId> formals;
  /// The other variables that it declares, those too.
  std::vector<VariableId> variables;
  /// The variables that it names, without repeats.
  std::vector<VariableId> references;
  /// Each mention of a variable whose initialiser holds an address, and whether a `mov` made it.
  std::vector<std::pair<VariableId, bool>> table_uses;
  /// In order, with repeats.
  std::vector<FunctionId> calls;
  /// Each texture that an instruction names together with a sampler.
  std::vector<std::pair<VariableId, VariableId>> sampled_textures;
  Code code;

  [[nodiscard]] bool is_defined() const { return body != none; }
};

struct Module {
  Version version;
  Arch target;
  /// `.target ..., debug`, which makes ptxas lay memory out as with `-g`.
  bool debug = false;
  /// Both in order of first declaration.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  /// The variables that each initialiser names, by the offset of the variable that it belongs to.
  std::multimap<std::uint32_t, VariableId> initialiser_links;
  /// Directives in functions that ptxres does not know, and has passed over.
  std::vector<Span> unknown_directives;
  /// The `.file` table.
  std::map<std::uint64_t, std::string> files;
};

/// The source line of the `.loc` at `loc`, then the line that it was inlined at, if any. Empty if
/// there is no such line.
std::vector<Location> source_lines(const Module& module, const SourceText& source,
                                   std::uint32_t loc);

/// The source line in the user's own function: the outermost that one `.loc` gives.
std::optional<Location> source_line(const Module& module, const SourceText& source,
                                    std::uint32_t loc);

} // namespace ptxres::ptx
