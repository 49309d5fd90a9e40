#include "ptxres/model/kernel.h"

#include "ptxres/support/format.h"
#include "ptxres/support/path.h"

#include <algorithm>
#include <cmath>

namespace ptxres {

std::string to_string(const KernelId& id) {
  return id.hash + (id.unit ? '@' + *id.unit : "") +
         (id.ordinal > 1 ? formatted("#{}", id.ordinal) : "");
}

std::uint64_t occupancy_parts(double fraction) {
  return static_cast<std::uint64_t>(std::llround(fraction * full_occupancy));
}

double occupancy_fraction(std::uint64_t parts) {
  return static_cast<double>(parts) / full_occupancy;
}

Bound bound_of(const Assessment& kernel, Metric metric) {
  if (const auto range = kernel.ranges.find(metric); range != kernel.ranges.end()) {
    return range->second;
  }
  const std::optional<std::uint64_t> used = kernel.usage[metric];
  return used ? exactly(*used) : Bound();
}

std::optional<std::uint64_t> figure_of(const Assessment& kernel, Metric metric) {
  const Bound bound = bound_of(kernel, metric);
  return bound.is_exact() || bound.is_lower_bound() ? bound.least : kernel.usage[metric];
}

bool can_exceed_usage(const Assessment& kernel, Metric metric) {
  const Bound bound = bound_of(kernel, metric);
  const std::optional<std::uint64_t> used = kernel.usage[metric];
  return used && bound.reason < Reason::rounded && (!bound.most || bound.most > used);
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

bool is_from_baseline(const KernelFacts& kernel) { return !kernel.target && !kernel.measured; }

bool allocates_tensor_memory(const KernelFacts& kernel) {
  return kernel.predicted ? kernel.predicted->allocates_tensor_memory
                          : kernel.measured && kernel.measured->allocates_tensor_memory;
}

std::optional<std::vector<RegisterShare>> register_shares_of(const KernelFacts& kernel) {
  // ptxas drops setmaxnreg where it cannot honour it, and only the cubin shows that.
  const std::optional<bool> is_kept =
      kernel.measured ? kernel.measured->reallocates_registers : std::nullopt;
  if (kernel.predicted && is_kept != false) {
    return kernel.predicted->register_shares;
  }
  return is_kept == true ? std::optional(std::vector<RegisterShare>()) : std::nullopt;
}

const Inference* inference_of(const KernelFacts& kernel) {
  return kernel.predicted && kernel.predicted->inference ? &*kernel.predicted->inference : nullptr;
}

std::uint64_t largest_callee_frame(const Measurement& measured) {
  std::uint64_t largest = 0;
  for (const Callee& callee : measured.callees) {
    largest = std::max(largest, callee.frame_bytes.value_or(0));
  }
  return largest;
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
  for (const LaunchRecord& known : kernel.launches) {
    const LaunchRecord record = completed(known, kernel);
    launches.push_back({given.block ? given.block : record.block,
                        std::max(given.dynamic_shared_bytes, record.dynamic_shared_bytes),
                        given.cluster ? given.cluster : record.cluster, given.carveout});
  }
  const bool lacks_sites = kernel.host && kernel.host->gap != LaunchGap::none &&
                           (launches.empty() || kernel.launches.back().source == Recorder::host);
  if (launches.empty() || lacks_sites || kernel.has_other_launches) {
    launches.push_back(given);
  }
  return launches;
}

LaunchRecord completed(const LaunchRecord& record, const KernelFacts& kernel) {
  const LaunchRecord& profiled = kernel.launches.back(); // Sites come first.
  if (record.source != Recorder::host || profiled.source == Recorder::host) {
    return record;
  }
  LaunchRecord whole = record.dynamic_shared_bytes ? record : profiled;
  whole.block = record.block ? record.block : profiled.block;
  return whole;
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
