#include "ptxres/binary/link.h"

#include "ptxres/support/arithmetic.h"

#include <algorithm>

namespace ptxres {
namespace {

/// `linked` has the figures of all its callees.
Figures with_callees(const UnlinkedFunction& function, std::span<const Figures> linked) {
  std::uint64_t registers = function.registers;
  std::uint64_t barriers = function.barriers;
  std::uint64_t deepest_callee = 0;
  bool has_own_layout = !function.awaits_shared_layout;
  for (const std::size_t call : function.calls) {
    const Figures& callee = linked[call];
    registers = std::max(registers, callee[Metric::registers].value_or(0));
    barriers = std::max(barriers, callee[Metric::barriers].value_or(0));
    deepest_callee = std::max(deepest_callee, callee[Metric::stack_bytes].value_or(0));
    has_own_layout &= callee[Metric::shared_bytes] == 0;
  }
  Figures figures;
  figures.set(Metric::registers, registers);
  figures.set(Metric::barriers, barriers);
  figures.set(Metric::stack_bytes, saturating_add(function.frame_bytes, deepest_callee));
  if (has_own_layout) {
    figures.set(Metric::shared_bytes, function.shared_bytes);
  }
  return figures;
}

} // namespace

std::vector<Figures> figures_after_link(std::span<const UnlinkedFunction> functions) {
  // A function is ready once all its callees are. One in another file or in a cycle never is.
  std::vector<std::vector<std::size_t>> callers(functions.size());
  std::vector<std::size_t> awaited(functions.size());
  std::vector<std::size_t> ready;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    for (const std::size_t call : functions[index].calls) {
      callers[call].push_back(index);
    }
    awaited[index] = functions[index].calls.size() + (functions[index].leaves_file ? 1 : 0);
    if (awaited[index] == 0) {
      ready.push_back(index);
    }
  }
  std::vector<Figures> linked(functions.size());
  while (!ready.empty()) {
    const std::size_t index = ready.back();
    ready.pop_back();
    linked[index] = with_callees(functions[index], linked);
    for (const std::size_t caller : callers[index]) {
      if (--awaited[caller] == 0) {
        ready.push_back(caller);
      }
    }
  }
  return linked;
}

} // namespace ptxres
