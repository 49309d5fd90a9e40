#pragma once

#include "ptxres/flow/terms.h"

#include <optional>

namespace ptxres::flow {

/// The range of a term that takes from a number something that was worked out from that number.
/// Compilers write `x % 3` so: as `x - 3 * (x * 0xAAAAAAAB >> 33)`. Nothing for other terms.
std::optional<Range> remainder_in(const Terms& terms, const Term& term, const Facts& facts);

} // namespace ptxres::flow
