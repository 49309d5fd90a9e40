#pragma once

#include "ptxres/model/kernel.h"

#include <string>
#include <vector>

namespace ptxres {

struct Consequences {
  /// How the kernel's launch has become worse: "it now needs the opt-in above 48 KiB".
  std::vector<std::string> clauses;
  /// Whether one of those would stop a program that ran before.
  bool breaks_launch = false;
};

Consequences consequences_of(const Kernel& before, const Kernel& after);

} // namespace ptxres
