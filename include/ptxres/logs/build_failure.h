#pragma once

#include <string_view>

namespace ptxres {

/// Whether a compiler or a build system says in this line that it gave up.
bool reports_failed_build(std::string_view line);

} // namespace ptxres
