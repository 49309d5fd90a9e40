#include "ptxres/logs/log.h"
#include "ptxres/logs/log_figures.h"
#include "ptxres/support/text.h"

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
  log.kernels = std::exchange(log.spilling, {});
  return log;
}

} // namespace ptxres
