#pragma once

#include "ptxres/account/account.h"
#include "ptxres/model/finding.h"
#include "ptxres/model/kernel.h"
#include "ptxres/ptx/module.h"

#include <vector>

namespace ptxres {

/// What every lint rule looks at. The module must have been parsed with its instructions.
struct LintInput {
  const ptx::Module* module;
  const SourceText* source;
  const Accounts* accounts;
  Arch arch;
  /// Each way in which a kernel is launched, as far as that is known. Never none.
  std::function<std::vector<LaunchSettings>(const KernelAccount&)> launches_of;
};

/// The findings of every rule. Each names the function that it is in.
std::vector<Finding> lint(const LintInput& input);

/// The findings of the rules that follow addresses.
std::vector<Finding> lint_addresses(const LintInput& input);

/// A finding at the instruction's CUDA source line, or else at its PTX line.
Finding finding_in(const LintInput& input, const ptx::Function& function,
                   const ptx::Instruction& instruction, Rule rule, std::string message);

} // namespace ptxres
