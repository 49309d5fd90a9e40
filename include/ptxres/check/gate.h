#pragma once

#include "ptxres/check/policy.h"
#include "ptxres/model/report.h"

namespace ptxres {

/// Gives each row its dynamic shared memory and its launch.
void plan_launches(Report& report, const Policy& policy, unsigned jobs = 1);

/// Adds a finding for each hardware limit that is passed and each launch that cannot succeed.
void check_hardware(Report& report);

/// Adds a finding for each budget that is passed, that cannot be checked, or that matches nothing.
void check_budgets(Report& report, const Policy& policy);

/// The warning for a check of `metric` that passed, if the figure that it passed on can be higher.
std::optional<Finding> caveat_for(const Report& report, std::size_t row, Metric metric);

/// Once anything is checked, a kernel that the report leaves out is a figure that could not be.
void refuse_omissions(Report& report);

} // namespace ptxres
