#include "ptxres/model/report.h"

namespace ptxres {

const Layout* layout_behind(const Report& report, const Kernel& kernel, Metric metric) {
  if (!kernel.predicted) {
    return nullptr;
  }
  switch (info_of(metric).gated_as.value_or(metric)) {
  case Metric::shared_bytes:
    return &kernel.predicted->shared;
  case Metric::param_bytes:
    return &kernel.predicted->param;
  case Metric::stack_bytes:
    return &kernel.predicted->local;
  case Metric::const_bytes:
    return &report.modules.at(kernel.module).ledger.constants;
  case Metric::global_bytes:
    return &report.modules.at(kernel.module).ledger.globals;
  default:
    return nullptr;
  }
}

Finding finding_at(const Report& report, std::size_t row, Rule rule, std::string message) {
  const Kernel& kernel = report.kernels.at(row);
  return {.rule = rule,
          .message = std::move(message),
          .location = kernel.location,
          .kernel = kernel.name,
          .row = row};
}

} // namespace ptxres
