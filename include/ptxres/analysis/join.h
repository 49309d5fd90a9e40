#pragma once

#include "ptxres/model/report.h"

#include <optional>

namespace ptxres {

/// Works out what follows from a row's two halves: its usage, lower bounds, callees and
/// differences.
void reconcile(Kernel& kernel);

/// The hardware limits for a row, which depend on the ISA version and the ptxas release.
Figures limits_for(const Kernel& kernel, const ModuleInfo& module);

/// Adds the findings that a reconciled row calls for: an unbounded stack, an unexplained gap.
void add_row_findings(Report& report, std::size_t row);

} // namespace ptxres
