#pragma once

#include "ptxres/model/finding.h"

#include <cstdint>
#include <string>

namespace ptxres {

/// What to do about a figure that is over one of the three hardware limits, as a clause to follow
/// the message. Empty for any other rule.
std::string way_out(Rule rule, std::uint64_t value, std::uint64_t limit);

/// The architectures on which one block can have this much shared memory, as a clause.
std::string where_shared_memory_fits(std::uint64_t bytes);

} // namespace ptxres
