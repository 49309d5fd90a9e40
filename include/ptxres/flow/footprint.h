#pragma once

#include "ptxres/flow/memory.h"
#include "ptxres/flow/range.h"

#include <array>
#include <optional>

namespace ptxres::flow {

/// The ends that an access with these inputs can have, in bytes from the start of dynamic memory.
/// Nothing if its inputs do not bound them.
std::optional<Interval> ends_of(const AccessShape& access, const std::array<Range, 4>& inputs,
                                const DynamicMemory& memory);

} // namespace ptxres::flow
