#pragma once

#include "ptxres/model/policy.h"
#include "ptxres/model/report.h"

#include <optional>
#include <vector>

/// `deny` and `allow`.
namespace ptxres {

/// For findings about `kernel`, or with null, for those about no row.
std::optional<Treatment> treatment_of(const Policy& policy, Rule rule, const Kernel* kernel);

/// Whether any part of the policy denies `rule`, or without one, any rule.
bool denies_anywhere(const Policy& policy, std::optional<Rule> rule);

/// Without those that are allowed, and with those that are denied as errors.
std::vector<Finding> treated(std::vector<Finding> findings, const Report& report,
                             const Policy& policy);

} // namespace ptxres
