#pragma once

#include "ptxres/model/kernel.h"

#include <cstdint>
#include <optional>

/// What is known of a row's dynamic shared memory.
namespace ptxres {

/// Whether it has such memory, or by its cubin may have, and nothing gives the size.
bool lacks_dynamic_size(const KernelFacts& kernel, const Figures& usage);
inline bool lacks_dynamic_size(const Kernel& kernel) {
  return lacks_dynamic_size(kernel, kernel.usage);
}

/// Null if its addresses were not followed.
const Inference* inference_of(const KernelFacts& kernel);

/// The bytes by which the likely size passes the minimum, where no size is given. They are in no
/// figure of `usage` but the likely size itself.
std::uint64_t likely_excess(const Kernel& kernel);

/// The row's launch at the likely size, if that has fewer blocks than at the minimum.
std::optional<Launch> likely_launch(const Kernel& kernel);

} // namespace ptxres
