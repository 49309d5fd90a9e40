#pragma once

#include "ptxres/model/report.h"

namespace ptxres {

/// Gives each row that has none an id that survives another checkout, build or architecture list.
void assign_ids(Report& report);

} // namespace ptxres
