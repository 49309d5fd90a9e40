#include "ptxres/check/rules.h"
#include "ptxres/support/format.h"

#include <algorithm>

/// Why a check that passed may not hold.
namespace ptxres {

std::optional<Finding> doubt_about(const Report& report, std::size_t row, Metric metric,
                                   std::uint64_t limit) {
  const Kernel& kernel = report.kernels[row];
  if (!kernel.measured || !kernel.measured->paired_by_name || !kernel.predicted ||
      kernel.usage[metric] > limit) {
    return std::nullopt;
  }
  const std::optional<std::uint64_t> predicted = predicted_figure(kernel, metric);
  const bool is_exact = predicted && !kernel.predicted->estimates.has(metric);
  const auto mismatch = std::ranges::find_if(kernel.differences, [&](const Difference& difference) {
    return is_mismatch(kernel, difference);
  });
  std::string sign;
  if (!is_exact && predicted > limit && metric != Metric::barriers) {
    sign = formatted("the PTX suggests {}", predicted.value_or(0));
  } else if (!is_exact && mismatch != kernel.differences.end()) {
    sign = formatted("its {} is not the PTX's", info_of(mismatch->metric).name);
  } else {
    return std::nullopt;
  }
  return finding_at(
      report, row, Rule::unknown_figure,
      formatted("{} passes by the {}, which may be of another build: {}; rebuild it, or "
                "check each file alone",
                info_of(metric).name, kernel.measured->source == Source::cubin ? "cubin" : "log",
                sign));
}

std::optional<Finding> caveat_for(const Report& report, std::size_t row, Metric metric) {
  const Kernel& kernel = report.kernels[row];
  const std::string_view name = info_of(metric).name;
  if (kernel.lower_bounds.has(metric) && is_provisional(kernel)) {
    return finding_at(
        report, row, Rule::provisional,
        formatted(
            "{} passes, but is provisional until the device link; check the linked binary too",
            name));
  }
  if (kernel.lower_bounds.has(metric)) {
    return finding_at(report, row, Rule::lower_bound,
                      formatted("{} passes, but is a lower bound: {}", name,
                                metric == Metric::total_shared_bytes
                                    ? "the size of its dynamic shared memory is not given; pass "
                                      "--dynamic-smem or --launches"
                                : metric == Metric::tensor_memory_columns
                                    ? "a block may hold several allocations at once"
                                    : "its callees can add to it"));
  }
  if (metric == Metric::total_shared_bytes && !kernel.usage[Metric::dynamic_shared_bytes] &&
      kernel.launches.empty() && !(kernel.measured && kernel.measured->may_use_dynamic == false)) {
    return finding_at(
        report, row, Rule::dynamic_unknown,
        "without PTX, any dynamic shared memory goes unseen; --dynamic-smem counts it");
  }
  return std::nullopt;
}

} // namespace ptxres
