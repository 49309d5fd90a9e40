#include "ptxres/model/kernel.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/path.h"

#include <algorithm>

namespace ptxres {
namespace {

/// A total is as sure as its static part.
Metric origin_of(Metric metric) {
  return metric == Metric::total_shared_bytes ? Metric::shared_bytes : metric;
}

bool is_predicted_exactly(const Kernel& kernel, Metric metric) {
  return kernel.predicted && !kernel.predicted->estimates.has(metric);
}

} // namespace

std::string to_string(const KernelId& id) {
  return id.hash + (id.unit ? '@' + *id.unit : "") +
         (id.ordinal > 1 ? formatted("#{}", id.ordinal) : "");
}

std::optional<std::uint64_t> predicted_figure(const KernelFacts& kernel, Metric metric) {
  return kernel.predicted ? kernel.predicted->figures[metric] : std::nullopt;
}

std::optional<std::uint64_t> measured_figure(const KernelFacts& kernel, Metric metric) {
  return kernel.measured ? kernel.measured->figures[metric] : std::nullopt;
}

bool is_provisional(const KernelFacts& kernel) {
  return kernel.measured && kernel.measured->provisional;
}

std::uint64_t largest_callee_frame(const Measurement& measured) {
  std::uint64_t largest = 0;
  for (const Callee& callee : measured.callees) {
    largest = std::max(largest, callee.frame_bytes.value_or(0));
  }
  return largest;
}

bool is_estimated(const Kernel& kernel, Metric metric) {
  return kernel.usage[metric] && kernel.predicted &&
         kernel.predicted->estimates.has(origin_of(metric)) &&
         !measured_figure(kernel, origin_of(metric));
}

bool is_mismatch(const Kernel& kernel, const Difference& difference) {
  return difference.cause.empty() && is_predicted_exactly(kernel, difference.metric);
}

std::optional<std::uint64_t> gated_figure(const Kernel& kernel, Metric metric) {
  const std::optional<std::uint64_t> used = kernel.usage[metric];
  if (used && metric == Metric::stack_bytes && is_provisional(kernel)) {
    return std::max(*used, largest_callee_frame(kernel.measured.value()));
  }
  const auto gap = std::ranges::find(kernel.differences, origin_of(metric), &Difference::metric);
  if (!used || gap == kernel.differences.end() || gap->delta > 0 ||
      !is_predicted_exactly(kernel, gap->metric)) {
    return used;
  }
  // A cause explains a gap only if the halves are known to be of one build.
  const bool disagree = gap->cause.empty() || (kernel.measured && kernel.measured->paired_by_name);
  return disagree ? saturating_add(*used, 0 - static_cast<std::uint64_t>(gap->delta)) : used;
}

std::vector<LaunchSettings> launches_of(const KernelFacts& kernel) {
  const std::optional<Block> required = kernel.bounds.required;
  LaunchSettings given = kernel.settings;
  // A count of threads that is given for a kernel of one shape means that shape. Warp
  // specialisation launches more warps than Triton's metadata names.
  if (required && (!given.block || given.block == block_of(required->threads()))) {
    given.block = required;
  }
  std::vector<LaunchSettings> launches;
  launches.reserve(kernel.launches.size());
  for (const LaunchRecord& record : kernel.launches) {
    launches.push_back({given.block ? given.block : record.block,
                        std::max(given.dynamic_shared_bytes, record.dynamic_shared_bytes),
                        given.cluster ? given.cluster : record.cluster, given.carveout});
  }
  return launches.empty() ? std::vector{given} : launches;
}

bool has_run(const KernelFacts& kernel) {
  return std::ranges::any_of(kernel.launches,
                             [](const LaunchRecord& record) { return record.count.has_value(); });
}

bool is_from_cache(const KernelFacts& kernel) {
  return std::ranges::count(kernel.launches, Recorder::triton, &LaunchRecord::source) != 0;
}

std::string contest_of(const KernelFacts& kernel) {
  // Inductor gives one name to kernels of different graphs, but not one source file.
  const bool has_source = kernel.location.file != kernel.path;
  return kernel.name + ' ' + arch_label(kernel.arch) + ' ' +
         std::string(folder_of(folder_of(kernel.path))) + ' ' +
         (has_source ? kernel.location.file : "");
}

std::string arch_label(const std::optional<Arch>& arch) {
  return arch ? to_string(*arch) : "unknown";
}

} // namespace ptxres
