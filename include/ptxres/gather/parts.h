#pragma once

#include "ptxres/gather/halves.h"

#include <optional>
#include <span>
#include <string>

namespace ptxres {

/// The figures of a module's selected kernels, from runs of ptxas on parts of it: side by side, and
/// only on kernels that the cache has not seen. There is no cubin. Nothing if the figures could
/// differ from those of one run on the whole, or if ptxas has anything to say. Kernels that are not
/// selected are parsed, but not held to any limit.
std::optional<Assembly> assemble_in_parts(const Ptxas& ptxas, const ParsedPtx& ptx,
                                          const Target& target, const Context& context);

} // namespace ptxres
