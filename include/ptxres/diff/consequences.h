#pragma once

#include "ptxres/model/kernel.h"

#include <string>
#include <vector>

namespace ptxres {

/// How the kernel's launch has become worse, as clauses: "it now needs the opt-in above 48 KiB".
/// Empty if the two rows do not know the same things.
std::vector<std::string> consequences_of(const Kernel& before, const Kernel& after);

} // namespace ptxres
