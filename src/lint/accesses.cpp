#include "ptxres/lint/lint.h"
#include "ptxres/lint/values.h"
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
    const Values values(function.code);
    const std::vector<bool> runs = values.reachable();
    for (std::size_t at = 0; at < runs.size(); ++at) {
      const ptx::Instruction& instruction = function.code.instructions[at];
      const std::span<const ptx::Operand> operands = function.code.operands_of(instruction);
      const std::optional<ptx::Access> access = ptx::access_of(instruction.opcode);
      if (!access || !runs[at]) {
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
                      access.is_store || access.is_atomic ? "writes" : "reads",
                      counted(access.bytes, "byte"), static_cast<std::int64_t>(target.offset),
                      space_name(variable.space), bare_name(variable.name), fault)));
      }
    };
    if (space_name(variable.space).empty()) {
      return;
    }
    if (!variable.unsized && saturating_add(target.offset, access.bytes) > variable.size) {
      report(Rule::out_of_bounds, formatted(", which has {}", counted(variable.size, "byte")));
      return;
    }
    if (static_cast<std::int64_t>(target.offset) < 0) {
      report(Rule::out_of_bounds, ", before its start");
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
