#pragma once

#include "ptxres/model/kernel.h"
#include "ptxres/model/module_info.h"

namespace ptxres {

/// What follows from a kernel's two halves and its launch settings.
Assessment assess(const KernelFacts& kernel, const ModuleInfo& module);

} // namespace ptxres
