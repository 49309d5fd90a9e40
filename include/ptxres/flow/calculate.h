#pragma once

#include "ptxres/flow/program.h"
#include "ptxres/flow/value.h"

#include <span>

namespace ptxres::flow {

/// Applies a function of numbers, one of `Op::move` to `Op::less`, to as many lanes as `results`
/// has. Returns the lanes whose result PTX leaves undefined.
Mask calculate(const Step& step, const std::array<Lanes, 4>& inputs,
               std::span<std::uint64_t> results);

} // namespace ptxres::flow
