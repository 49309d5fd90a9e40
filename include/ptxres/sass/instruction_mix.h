#pragma once

#include "ptxres/model/disassembly.h"
#include "ptxres/ptx/module.h"

#include <span>
#include <vector>

namespace ptxres {

/// Counts instructions by class and access width on both sides of ptxas. With no `functions`, the
/// PTX side is unknown.
std::vector<MixRow> instruction_mix(std::span<const ptx::Function* const> functions,
                                    std::span<const SassInstruction> instructions);

} // namespace ptxres
