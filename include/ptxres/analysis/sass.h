#pragma once

#include "ptxres/analysis/analyse.h"
#include "ptxres/model/disassembly.h"

#include <vector>

namespace ptxres {

/// Disassembles each row that has a cubin. What cannot be done becomes a finding in the analysis.
std::vector<Disassembly> disassemble_rows(Analysis& analysis, const ToolOptions& tools);

} // namespace ptxres
