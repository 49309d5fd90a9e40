#include "ptxres/support/text.h"
#include "ptxres/toolchain/log.h"
#include "ptxres/toolchain/log_figures.h"

#include <algorithm>
#include <set>

namespace ptxres {

Log with_fragments_as_kernels(Log log) {
  if (!log.kernels.empty()) {
    return log;
  }
  if (!log.nameless.empty() && log.omissions.size() == 1 &&
      log.omissions.front().count == log.nameless.size()) {
    log.kernels = std::exchange(log.nameless, {});
    log.omissions.clear();
    std::erase_if(log.loose_functions, [&](const Callee& function) {
      return std::ranges::count(log.kernels, function.name, &MeasuredKernel::name) != 0;
    });
    return log;
  }
  for (const Finding& finding : log.findings) {
    if (finding.rule == Rule::spills && !finding.kernel.empty()) {
      const LogFigures spills = parse_figures(after(after(finding.message, finding.kernel), ","));
      Measurement measured{.source = Source::log};
      measured.figures.set(Metric::spill_store_bytes, spills.spill_stores);
      measured.figures.set(Metric::spill_load_bytes, spills.spill_loads);
      log.kernels.push_back({.name = finding.kernel, .measurement = std::move(measured)});
    }
  }
  return log;
}

} // namespace ptxres
