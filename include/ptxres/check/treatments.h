#pragma once

#include "ptxres/model/report.h"
#include "ptxres/policy/policy.h"

#include <optional>
#include <vector>

/// `deny` and `allow`.
namespace ptxres {

/// For findings about `kernel`, or with null, for those about no row. Some lower bounds have a
/// second name, which `reason` decides.
std::optional<Treatment> treatment_of(const Policy& policy, Rule rule, const Kernel* kernel,
                                      Reason reason = Reason::none);

/// Whether any part of the policy denies `rule`, or without one, any rule.
bool denies_anywhere(const Policy& policy, std::optional<Rule> rule);

struct Treated {
  /// With those that are denied as errors.
  std::vector<Finding> kept;
  std::vector<Finding> allowed;
};

Treated treated(std::vector<Finding> findings, const Report& report, const Policy& policy);

} // namespace ptxres
