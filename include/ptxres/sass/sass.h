#pragma once

#include "ptxres/model/disassembly.h"
#include "ptxres/model/report.h"
#include "ptxres/tools/toolbox.h"

#include <vector>

namespace ptxres {

struct Disassemblies {
  std::vector<Disassembly> kernels;
  /// What could not be done.
  std::vector<Finding> findings;
};

/// Disassembles each row that has a cubin. The report must have kept its artifacts.
Disassemblies disassemble_rows(const Report& report, const ToolOptions& tools);

} // namespace ptxres
