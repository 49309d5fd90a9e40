#pragma once

#include "ptxres/flow/walk.h"

#include <cstdint>
#include <optional>

namespace ptxres::flow {

/// How shared memory serves one warp's access.
struct Service {
  std::uint64_t wavefronts = 0;
  /// Without conflicts.
  std::uint64_t fewest = 0;
  /// With a conflict: the bytes from each lane's address to the next one's, where most lanes have
  /// the same.
  std::optional<std::int64_t> stride;
};

/// Nothing for an instruction whose service is not modelled, or if an address is unknown.
std::optional<Service> service_of(const Effect& access);

} // namespace ptxres::flow
