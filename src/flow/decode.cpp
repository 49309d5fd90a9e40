#include "ptxres/flow/emitter.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <deque>

namespace ptxres::flow {
namespace {

/// Past either, calls are no longer put in line.
constexpr std::size_t most_steps = 200'000;
constexpr std::size_t deepest_call = 16;

/// A frame whose instructions are being decoded.
struct OpenFrame {
  Frame frame;
  std::size_t next = 0;
  /// The first step of each instruction, and then the step after the function.
  std::vector<std::uint32_t> starts;
  /// The jumps, and the tables, whose targets are still the indices of instructions.
  std::vector<std::uint32_t> jumps;
  std::vector<std::uint32_t> tables;
};

class Decoder {
public:
  explicit Decoder(const ptx::Module& module) : out_(module) {}

  std::optional<Program> decode(const ptx::Function& root) {
    out_.program().steps.reserve(root.code.instructions.size() * 3 / 2);
    out_.program().bounds = root.bounds;
    open(root, {});
    while (!frames_.empty()) {
      OpenFrame& top = frames_.back();
      const std::vector<ptx::Instruction>& instructions = top.frame.function->code.instructions;
      top.starts.push_back(step_count());
      if (top.next == instructions.size()) {
        close();
        continue;
      }
      out_.start(top.frame, instructions[top.next++]);
      if (!decode_instruction(top)) {
        return std::nullopt;
      }
    }
    return out_.finish();
  }

private:
  std::uint32_t step_count() { return static_cast<std::uint32_t>(out_.program().steps.size()); }

  void open(const ptx::Function& function, decltype(Frame::passed) passed) {
    // The extra register keeps each frame's first one its own.
    frames_.push_back({.frame = {&function, out_.add_registers(function.code.register_count + 1),
                                 std::move(passed)}});
  }

  void close() {
    const OpenFrame& top = frames_.back();
    for (const std::uint32_t jump : top.jumps) {
      std::uint32_t& target = out_.program().steps[jump].target;
      target = top.starts[target];
    }
    for (const std::uint32_t table : top.tables) {
      for (std::uint32_t& target : out_.program().tables[table]) {
        target = top.starts[target];
      }
    }
    frames_.pop_back();
  }

  Step& jump_to(OpenFrame& top, std::size_t instruction) {
    top.jumps.push_back(step_count());
    return out_.emit({.op = Op::jump, .target = static_cast<std::uint32_t>(instruction)});
  }

  /// The instruction that the one label in this place stands before, or `none`.
  std::uint32_t label_at(std::uint32_t position) {
    const std::span<const ptx::Operand> found = out_.operands_at(position);
    return found.size() == 1 && found.front().kind == ptx::OperandKind::label ? found.front().id
                                                                              : none;
  }

  bool decode_table(OpenFrame& top) {
    const ptx::Code& code = top.frame.function->code;
    const std::uint32_t list = label_at(1);
    if (list >= code.instructions.size() || code.instructions[list].opcode != ptx::branch_targets) {
      return false;
    }
    std::vector<std::uint32_t> targets;
    for (const ptx::Operand& label : code.operands_of(code.instructions[list])) {
      if (label.kind != ptx::OperandKind::label || label.id == none) {
        return false;
      }
      targets.push_back(label.id);
    }
    top.tables.push_back(static_cast<std::uint32_t>(out_.program().tables.size()));
    out_.program().tables.push_back(std::move(targets));
    out_.emit(
        {.op = Op::jump_table, .inputs = inputs({out_.input(0)}), .target = top.tables.back()});
    return true;
  }

  /// It may touch any memory, and may end the thread.
  void decode_unknown_call(const ptx::Function* callee) {
    out_.emit_unknown_results();
    for (const ptx::Operand& result : out_.operands_at(0)) {
      for (std::uint64_t bytes = 1; result.kind == ptx::OperandKind::variable && bytes <= 8;
           bytes *= 2) {
        if (const Reg slot = out_.parameter_slot(result.id, 0, bytes); slot != none) {
          out_.emit({.op = Op::opaque, .result = slot});
        }
      }
    }
    if (callee == nullptr ||
        !is_one_of(callee->name, {"vprintf", "__assertfail", "malloc", "free"})) {
      const Reg unknown = out_.initial({});
      out_.emit(
          {.op = Op::access, .inputs = inputs({unknown, unknown}), .access = {.is_shared = true}});
      out_.emit({.op = Op::exit}).guard = unknown;
    }
  }

  void decode_call(OpenFrame& top) {
    const ptx::Module& module = out_.module();
    const std::span<const ptx::Operand> operands = out_.operands();
    const auto named = std::ranges::find(operands, ptx::OperandKind::function, &ptx::Operand::kind);
    const ptx::Function* const callee =
        named == operands.end() ? nullptr : &module.functions[named->id];
    const auto is_callee = [&](const OpenFrame& open) { return open.frame.function == callee; };
    std::vector<ptx::VariableId> variables;
    for (const ptx::Operand& operand : operands) {
      if (operand.kind == ptx::OperandKind::variable) {
        variables.push_back(operand.id);
      }
    }
    if (callee == nullptr || callee->code.instructions.empty() ||
        !callee->code.incoming_registers.empty() || variables.size() + 1 != operands.size() ||
        variables.size() != callee->formals.size() || std::ranges::any_of(frames_, is_callee) ||
        frames_.size() > deepest_call ||
        step_count() + callee->code.instructions.size() > most_steps) {
      decode_unknown_call(callee);
      return;
    }
    if (top.frame.function->code.instructions[top.next - 1].guarded) {
      Step& skip = jump_to(top, top.next);
      skip.guard_negated = !skip.guard_negated;
    }
    decltype(Frame::passed) passed;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      passed[callee->formals[i]] = {top.frame.first_register, variables[i]};
    }
    open(*callee, std::move(passed));
  }

  bool decode_instruction(OpenFrame& top) {
    const std::string_view mnemonic = out_.mnemonic();
    if (mnemonic == "bra") {
      jump_to(top, label_at(0));
      return label_at(0) != none;
    }
    if (mnemonic == "brx") {
      return decode_table(top);
    }
    if (mnemonic == "ret") {
      jump_to(top, top.frame.function->code.instructions.size());
    } else if (mnemonic == "exit" || mnemonic == "trap") {
      out_.emit({.op = mnemonic == "exit" ? Op::exit : Op::trap});
    } else if (mnemonic == "call") {
      decode_call(top);
    } else if (is_one_of(mnemonic, {"bar", "barrier"})) {
      if (!out_.has("warp") && !out_.has("cluster")) {
        out_.emit({.op = Op::barrier, .inputs = inputs({out_.input(out_.has("red") ? 1 : 0)})});
      }
      if (out_.has("red")) {
        out_.emit_unknown_results();
      }
    } else if (mnemonic == "setmaxnreg" ||
               starts_with_any(out_.opcode(), {"tcgen05.alloc.", "tcgen05.dealloc."})) {
      out_.emit(
          {.op = Op::allocate, .inputs = inputs({out_.input(mnemonic == "setmaxnreg" ? 0 : 1)})});
      emit_memory(out_);
    } else if (!emit_tiles(out_) && !emit_memory(out_) && !emit_arithmetic(out_)) {
      out_.emit_unknown_results();
    }
    return true;
  }

  Emitter out_;
  std::deque<OpenFrame> frames_;
};

} // namespace

bool needs_block_shape(const Program& program) {
  return std::ranges::any_of(program.registers, [](const Initial& initial) {
    return initial.value != 0 && (initial.kind == Initial::Kind::thread_index ||
                                  initial.kind == Initial::Kind::block_size);
  });
}

std::optional<Program> decode(const ptx::Module& module, ptx::FunctionId root) {
  return Decoder(module).decode(module.functions[root]);
}

} // namespace ptxres::flow
