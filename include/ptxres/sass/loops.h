#pragma once

#include "ptxres/model/disassembly.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ptxres {

/// For each instruction of one code section, the number of loops that hold it.
std::vector<std::uint64_t> loop_depths(std::span<const SassInstruction> instructions);

} // namespace ptxres
