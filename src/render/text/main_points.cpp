#include "ptxres/render/text/main_points.h"

#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::string stack_point(const Kernel& kernel) {
  std::string point =
      formatted("Each thread has a stack of {} bytes", usage_text(kernel, Metric::stack_bytes));
  if (!kernel.predicted || kernel.predicted->local.empty()) {
    return point + '.';
  }
  std::vector<std::string> origins;
  for (const Slot& slot : kernel.predicted->local) {
    if (slot.kind == SlotKind::variable && !slot.reason.empty()) {
      origins.push_back(slot.reason);
    }
  }
  point += formatted(", and its local variables take {}.", size_of(kernel.predicted->local));
  return origins.empty() ? point : formatted("{} Of those, {}.", point, join(origins, "; "));
}

} // namespace

std::vector<std::string> main_points(const Kernel& kernel,
                                     std::span<const Finding* const> findings) {
  std::vector<std::string> points;
  for (const Finding* finding : findings) {
    if (finding->severity == Severity::error || finding->rule == Rule::unbounded_stack) {
      points.push_back(formatted(
          "{}: {}.", finding->severity == Severity::error ? "Error" : "Warning", finding->message));
    }
  }
  if (kernel.usage[Metric::spill_store_bytes] > 0) {
    points.push_back(formatted("It spills {} bytes of registers. ptxres sass shows the lines, and "
                               "ptxres tune tries other register caps.",
                               usage_text(kernel, Metric::spill_store_bytes)));
  } else if (kernel.usage[Metric::stack_bytes] > 0) {
    points.push_back(stack_point(kernel));
  }
  for (const Metric metric : {Metric::shared_bytes, Metric::const_bytes, Metric::param_bytes}) {
    const std::uint64_t used = kernel.usage[metric].value_or(0);
    if (const std::uint64_t limit = kernel.limits[metric].value_or(0);
        used <= limit && used > limit / 4 * 3) {
      points.push_back(formatted("Its {} memory is at {} of the limit.", info_of(metric).label,
                                 share_text(used, limit)));
    }
  }
  if (std::string dynamic = describe_dynamic(kernel); !dynamic.empty()) {
    points.push_back(std::move(dynamic));
  }
  if (const std::optional<Launch>& launch = kernel.launch;
      launch && launch->launches() && (launch->occupancy < 1 || is_remarkable(kernel))) {
    points.push_back(describe_launch(kernel));
  }
  if (points.empty()) {
    points.emplace_back(
        kernel.usage[Metric::spill_store_bytes]
            ? "Nothing stands out: it does not spill, and no known figure is near a limit."
            : "No known figure is near a limit. Its spills are unknown.");
  }
  return points;
}

} // namespace ptxres
