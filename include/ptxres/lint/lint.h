#pragma once

#include "ptxres/account/account.h"
#include "ptxres/model/finding.h"
#include "ptxres/ptx/module.h"

#include <vector>

namespace ptxres {

/// What every lint rule looks at. The module must have been parsed with its instructions.
struct LintInput {
  const ptx::Module* module;
  const SourceText* source;
  const Accounts* accounts;
  Arch arch;
};

/// The findings of every rule. Each names the function that it is in.
std::vector<Finding> lint(const LintInput& input);

/// `out-of-bounds`, `misaligned` and `unaligned-variable`.
void lint_accesses(const LintInput& input, std::vector<Finding>& findings);

/// A finding at the instruction's CUDA source line, or else at its PTX line.
Finding finding_in(const LintInput& input, const ptx::Function& function,
                   const ptx::Instruction& instruction, Rule rule, std::string message);

} // namespace ptxres
