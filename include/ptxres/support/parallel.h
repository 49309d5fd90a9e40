#pragma once

#include <cstddef>
#include <functional>

namespace ptxres {

/// Calls `work(0)` to `work(count - 1)`, starting them in order on up to `jobs` threads. The
/// first exception stops new work and is thrown again here.
void parallel_for(std::size_t count, unsigned jobs, const std::function<void(std::size_t)>& work);

} // namespace ptxres
