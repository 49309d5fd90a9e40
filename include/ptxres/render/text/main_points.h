#pragma once

#include "ptxres/model/finding.h"
#include "ptxres/model/kernel.h"

#include <span>
#include <string>
#include <vector>

namespace ptxres {

/// What matters most about a kernel, in sentences, the gravest first. There is always one.
/// `findings` are its own.
std::vector<std::string> main_points(const Kernel& kernel,
                                     std::span<const Finding* const> findings);

} // namespace ptxres
