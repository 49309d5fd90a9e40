#pragma once

#include "ptxres/analysis/join.h"

/// Rows for unit tests.
namespace ptxres {

inline Kernel measured_kernel(Source source, std::uint64_t shared, bool provisional = false,
                              Arch arch = {80}) {
  Kernel kernel{.name = "k",
                .arch = arch,
                .measured = Measurement{.source = source, .provisional = provisional}};
  kernel.measured->figures.set(Metric::shared_bytes, shared);
  kernel.measured->figures.set(Metric::spill_store_bytes, 4);
  reconcile(kernel);
  return kernel;
}

inline Report report_of(std::vector<Kernel> kernels) {
  return {.modules = {ModuleInfo{}}, .kernels = std::move(kernels)};
}

} // namespace ptxres
