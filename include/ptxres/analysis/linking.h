#pragma once

#include "ptxres/model/report.h"

namespace ptxres {

/// Drops rows from before the device link where the report also has their linked rows.
void replace_provisional(Report& report);

} // namespace ptxres
