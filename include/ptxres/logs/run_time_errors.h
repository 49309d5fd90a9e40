#pragma once

#include "ptxres/model/finding.h"

#include <optional>
#include <string_view>

namespace ptxres {

/// The error of CUDA's runtime or driver that a line quotes, in any framework's words: its cause,
/// and the command that settles it.
std::optional<Finding> run_time_error_in(std::string_view line);

} // namespace ptxres
