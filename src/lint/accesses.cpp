#include "ptxres/lint/lint.h"
#include "ptxres/ptx/access.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

/// A value that is a variable's address plus a constant, or, with no variable, the constant alone.
struct Known {
  ptx::VariableId variable = ptx::none;
  std::uint64_t offset = 0; // Modulo 2^64.
};

/// Follows constants through the registers of one function that are written exactly once.
class Values {
public:
  explicit Values(const ptx::Code& code)
      : writes_(count_writes(code)), values_(code.register_count) {}

  [[nodiscard]] std::optional<Known> of(const ptx::Operand& operand) const {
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

  void follow(const ptx::Instruction& instruction, std::span<const ptx::Operand> operands) {
    if (operands.size() < 2 || operands.size() > 3 || instruction.guarded ||
        operands[0].kind != ptx::OperandKind::reg || operands[0].is_address ||
        operands[1].position != 1 || writes_[operands[0].id] != 1 ||
        contains_any(instruction.opcode, {".f", "16", ".sat", ".cc"})) {
      return;
    }
    const std::string_view mnemonic = before(instruction.opcode, ".");
    const std::optional<Known> left = of(operands[1]);
    const std::optional<Known> right =
        operands.size() == 3 && operands[2].position == 2 ? of(operands[2]) : std::nullopt;
    std::optional<Known>& result = values_[operands[0].id];
    if (operands.size() == 2 && is_one_of(mnemonic, {"mov", "cvta", "cvt"})) {
      result = left;
    } else if (left && right && mnemonic == "add" &&
               std::max(left->variable, right->variable) == ptx::none) {
      result = Known{std::min(left->variable, right->variable), left->offset + right->offset};
    }
    // Arithmetic on 32 bits wraps there, so a large constant is a negative one.
    if (result && contains(instruction.opcode, "32")) {
      result->offset =
          static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(result->offset)});
    }
  }

private:
  std::vector<std::uint32_t> writes_;
  std::vector<std::optional<Known>> values_;
};

std::string_view space_name(ptx::Space space) {
  switch (space) {
  case ptx::Space::shared:
    return "shared";
  case ptx::Space::local:
    return "local";
  case ptx::Space::constant:
    return "constant";
  case ptx::Space::param:
    return "parameter";
  default:
    return {};
  }
}

class AccessChecker {
public:
  AccessChecker(const LintInput& input, std::vector<Finding>& findings)
      : input_(&input), findings_(&findings) {
    const auto record = [&](const Layout& layout, std::uint64_t base) {
      for (const Slot& slot : layout) {
        if (slot.kind == SlotKind::variable) {
          addresses_[{slot.name, slot.line}].insert(base + slot.offset);
        }
      }
    };
    record(input.accounts->module.constants, 0);
    for (const KernelAccount& kernel : input.accounts->kernels) {
      record(kernel.ledger.shared, 0);
    }
  }

  void check(const ptx::Function& function) {
    Values values(function.code);
    for (const ptx::Instruction& instruction : function.code.instructions) {
      const std::span<const ptx::Operand> operands = function.code.operands_of(instruction);
      const std::optional<ptx::Access> access = ptx::access_of(instruction.opcode);
      if (!access) {
        values.follow(instruction, operands);
        continue;
      }
      const auto address = std::ranges::find_if(operands, &ptx::Operand::is_address);
      const std::optional<Known> target =
          address == operands.end() ? std::nullopt : values.of(*address);
      if (target && target->variable != ptx::none) {
        check_access(function, instruction, *access, *target);
      }
    }
  }

private:
  void check_access(const ptx::Function& function, const ptx::Instruction& instruction,
                    const ptx::Access& access, Known target) {
    const ptx::Variable& variable = input_->module->variables[target.variable];
    const auto report = [&](Rule rule, const std::string& fault) {
      // An unrolled loop repeats one mistake many times.
      if (reported_
              .emplace(rule, target.variable,
                       rule == Rule::unaligned_variable ? 0
                       : instruction.loc == ptx::none   ? instruction.offset
                                                        : instruction.loc)
              .second) {
        findings_->push_back(finding_in(
            *input_, function, instruction, rule,
            formatted("{} {} {} at offset {} of {} variable {}{}", instruction.opcode,
                      access.is_store ? "writes" : "reads", counted(access.bytes, "byte"),
                      static_cast<std::int64_t>(target.offset), space_name(variable.space),
                      bare_name(variable.name), fault)));
      }
    };
    if (space_name(variable.space).empty()) {
      return;
    }
    if (!variable.unsized && saturating_add(target.offset, access.bytes) > variable.size) {
      report(Rule::out_of_bounds, formatted(", which has {}", counted(variable.size, "byte")));
      return;
    }
    // ptxas splits a parameter's vector accesses as it needs to.
    if (!access.is_vector || variable.space == ptx::Space::param) {
      return;
    }
    if (variable.align >= access.bytes) {
      if (target.offset % access.bytes != 0) {
        report(Rule::misaligned,
               formatted(", an address that is not a multiple of {}", access.bytes));
      }
      return;
    }
    for (const std::uint64_t address :
         addresses_[{std::string(variable.name), input_->source->line_of(variable.offset)}]) {
      if ((address + target.offset) % access.bytes != 0) {
        report(Rule::misaligned,
               formatted(", which is laid out at {}; address {} is not a multiple of {}", address,
                         address + target.offset, access.bytes));
        return;
      }
    }
    const std::uint64_t guaranteed =
        variable.unsized ? std::max<std::uint64_t>(variable.align, 16) : variable.align;
    if (guaranteed < access.bytes || target.offset % access.bytes != 0) {
      report(target.offset % std::min(guaranteed, access.bytes) != 0 ? Rule::misaligned
                                                                     : Rule::unaligned_variable,
             formatted(", which is declared with .align {}; nothing guarantees a multiple of {}",
                       variable.align, access.bytes));
    }
  }

  const LintInput* input_;
  std::vector<Finding>* findings_;
  /// Where each variable, by name and line, lies in the kernels that have it.
  std::map<std::pair<std::string, std::uint32_t>, std::set<std::uint64_t>> addresses_;
  std::set<std::tuple<Rule, ptx::VariableId, std::uint32_t>> reported_;
};

} // namespace

void lint_accesses(const LintInput& input, std::vector<Finding>& findings) {
  AccessChecker checker(input, findings);
  for (const ptx::Function& function : input.module->functions) {
    checker.check(function);
  }
}

} // namespace ptxres
