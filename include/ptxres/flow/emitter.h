#pragma once

#include "ptxres/flow/program.h"

#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <tuple>

/// What the parts of `decode` share.
namespace ptxres::flow {

/// One copy of a function in the program.
struct Frame {
  const ptx::Function* function;
  /// The function's register 0.
  Reg first_register;
  /// The caller's variable that each parameter and result stands for, with the caller's
  /// `first_register`.
  std::map<ptx::VariableId, std::pair<Reg, ptx::VariableId>> passed;
};

/// Adds the steps of one instruction at a time to a program.
class Emitter {
public:
  explicit Emitter(const ptx::Module& module) : module_(&module) {}

  Program& program() { return program_; }
  [[nodiscard]] const ptx::Module& module() const { return *module_; }

  /// Makes room for `count` registers that start unknown, and returns the first.
  Reg add_registers(std::uint32_t count);
  void start(const Frame& frame, const ptx::Instruction& instruction);

  [[nodiscard]] std::string_view opcode() const { return instruction_->opcode; }
  /// The opcode without its modifiers.
  [[nodiscard]] std::string_view mnemonic() const { return mnemonic_; }
  /// Whether the opcode has this modifier, given without its dot or any `::` part.
  [[nodiscard]] bool has(std::string_view modifier) const;
  [[nodiscard]] std::span<const ptx::Operand> operands() const { return operands_; }
  /// Those in one comma-separated place: several for a vector.
  [[nodiscard]] std::span<const ptx::Operand> operands_at(std::uint32_t position) const;

  Reg number(std::uint64_t value) { return initial({Initial::Kind::number, value}); }
  Reg initial(Initial value);
  /// An operand's value. In brackets, that is without the displacement.
  Reg value_of(const ptx::Operand& operand);
  Reg input(std::uint32_t position);
  /// The register that an operand names, or a new one that nothing reads.
  Reg target_of(const ptx::Operand& operand);
  /// The register that stands for some bytes of a `.param` variable of a call; `none` for a
  /// kernel's own parameter.
  Reg parameter_slot(ptx::VariableId variable, std::int64_t offset, std::uint64_t bytes);

  /// Adds a step with no guard, whose result is a new register.
  Reg compute(const Step& step);
  /// Adds a step under the instruction's guard.
  Step& emit(const Step& step);
  /// Makes each register in the first place unknown. What the operands held escapes.
  void emit_unknown_results();
  /// Notes that a step reads a `parameter_slot`. What any other slot holds escapes.
  void note_read(Reg slot) { read_slots_.insert(slot); }
  Program finish();

private:
  Step& append(const Step& step);
  void note_escape(const ptx::Operand& operand);

  const ptx::Module* module_;
  Program program_;
  const Frame* frame_ = nullptr;
  const ptx::Instruction* instruction_ = nullptr;
  std::string_view mnemonic_;
  std::span<const ptx::Operand> operands_;
  std::map<std::pair<Initial::Kind, std::uint64_t>, Reg> initials_;
  std::map<std::tuple<Reg, ptx::VariableId, std::int64_t, std::uint64_t>, Reg> slots_;
  std::set<Reg> read_slots_;
};

/// Up to four inputs.
std::array<Reg, 4> inputs(std::initializer_list<Reg> registers);

/// Each returns false, having added nothing that matters, for an instruction that is not its kind.
bool emit_arithmetic(Emitter& out);
bool emit_memory(Emitter& out);
bool emit_tiles(Emitter& out);

} // namespace ptxres::flow
