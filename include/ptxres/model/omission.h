#pragma once

#include "ptxres/model/finding.h"

#include <cstdint>
#include <string>

namespace ptxres {

/// Something that may hold kernels or figures, and that the report lacks. A gate cannot pass with
/// one, unless it allows the rule.
struct Omission {
  Rule rule = Rule::not_measurable;
  /// What is left out and why, as a finding's message.
  std::string reason;
  Location location;
  /// The mangled name, if it is one known kernel.
  std::string kernel;
  /// How many identical omissions this one stands for.
  std::uint64_t count = 1;
};

} // namespace ptxres
