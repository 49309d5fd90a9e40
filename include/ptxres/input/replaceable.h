#pragma once

#include <string>

namespace ptxres {

/// Throws if writing to `path` would destroy source, compiled code or a build's log. A baseline
/// replaces only an earlier baseline or report.
void require_replaceable(const std::string& path, bool by_baseline);

} // namespace ptxres
