#include "ptxres/check/dynamic.h"

#include "ptxres/model/dynamic.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr Metric given = Metric::dynamic_shared_bytes;
constexpr Metric minimum = Metric::dynamic_shared_min_bytes;
constexpr Metric likely = Metric::dynamic_shared_likely_bytes;

std::string reached_by(const Kernel& kernel) {
  const Inference* const inference = inference_of(kernel);
  return inference == nullptr || inference->opcode.empty()
             ? ""
             : formatted("; {} at {} reaches furthest", inference->opcode,
                         to_string(inference->furthest));
}

/// Whether `before` is from a release that saw dynamic memory only where an array declares it.
bool missed_dynamic(const Kernel& before, const Kernel& after) {
  return before.usage[given] == 0 && !before.usage[minimum] && after.predicted &&
         !after.predicted->figures[given] && after.predicted->dynamic_arrays.empty();
}

/// Nothing is inferred of a kernel that has no dynamic memory, but all its sizes are 0.
bool has_none(const Kernel& kernel) {
  return kernel.usage[given] == 0 && inference_of(kernel) == nullptr;
}

std::optional<std::uint64_t> inferred(const Kernel& kernel, Metric metric) {
  return has_none(kernel) ? 0 : kernel.usage[metric];
}

} // namespace

std::optional<Finding> too_small_finding(const Report& report, std::size_t row) {
  const Kernel& kernel = report.kernels[row];
  const Inference* const inference = inference_of(kernel);
  if (inference == nullptr) {
    return std::nullopt;
  }
  for (const LaunchSettings& launch : launches_of(kernel)) {
    const auto known = std::ranges::find(inference->minimums, launch.block,
                                         &std::pair<Block, std::uint64_t>::first);
    // A saved report can have been made for another block.
    const std::uint64_t needed = known != inference->minimums.end() ? known->second
                                 : inference->minimums.empty() ? kernel.usage[minimum].value_or(0)
                                                               : 0;
    const std::uint64_t size = launch.dynamic_shared_bytes.value_or(needed);
    // With no memory at all, the launch may be one that returns before it needs any.
    if (saturating_add(size, largest_rounding(kernel.launches)) < needed &&
        (size != 0 || !inference->is_conditional)) {
      Finding finding = finding_at(
          report, row, Rule::dynamic_too_small,
          formatted(
              "the launch gives {} bytes of dynamic shared memory, and the kernel touches {}{}",
              size, needed, reached_by(kernel)));
      finding.metric = given;
      finding.value = needed;
      finding.limit = size;
      return finding;
    }
  }
  return std::nullopt;
}

std::optional<Finding> dynamic_doubt(const Report& report, std::size_t row, Metric metric,
                                     std::uint64_t limit) {
  const Kernel& kernel = report.kernels[row];
  if (metric != given && metric != Metric::total_shared_bytes) {
    return std::nullopt;
  }
  const std::uint64_t sure =
      gated_figure(kernel, metric).value_or(kernel.usage[minimum].value_or(0));
  const std::uint64_t rounding = largest_rounding(kernel.launches);
  if (rounding != 0 && saturating_add(sure, rounding) > limit &&
      sure <= saturating_add(limit, rounding)) {
    return finding_at(report, row, Rule::unknown_figure,
                      formatted("cannot check the budget on {}: ncu rounded it to about {}; export "
                                "with --print-units base",
                                info_of(metric).name, sure));
  }
  const std::uint64_t probable = saturating_add(sure, likely_excess(kernel));
  if (sure > limit || probable <= limit) {
    return std::nullopt;
  }
  Finding finding =
      finding_at(report, row, Rule::likely_over_budget,
                 formatted("{} is at least {} and likely {}, which is over the budget of {}{}; "
                           "--dynamic-smem or --launches gives the real size",
                           info_of(metric).name, sure, probable, limit, reached_by(kernel)));
  finding.value = probable;
  return finding;
}

bool inferences_compare(const Kernel& before, const Kernel& after) {
  const Inference* const was = inference_of(before);
  const Inference* const is = inference_of(after);
  if (was == nullptr || is == nullptr) {
    return (was != nullptr || has_none(before)) && (is != nullptr || has_none(after)) &&
           !missed_dynamic(before, after);
  }
  return was->version == is->version && was->minimums.empty() == is->minimums.empty();
}

MetricChange dynamic_change(const Kernel& before, const Kernel& after, Metric metric) {
  const bool compares = inferences_compare(before, after);
  const std::optional<std::uint64_t> was_given =
      missed_dynamic(before, after) ? std::nullopt : before.usage[given];
  const bool both_given = was_given && after.usage[given];
  const bool both_likely = inferred(before, likely) && inferred(after, likely);
  if (metric == given) {
    // A new array is a regression by its minimum, which says more than that its size is unknown.
    return {.metric = metric,
            .before = was_given,
            .after = after.usage[given],
            .repeats =
                compares && was_given == 0 && !after.usage[given] && after.usage[minimum] > 0};
  }
  if (metric == Metric::total_shared_bytes) {
    const bool has_parts = before.usage[Metric::shared_bytes] && after.usage[Metric::shared_bytes];
    const bool is_whole = both_given || compares || !has_parts ||
                          was_given.has_value() != after.usage[given].has_value();
    const Metric shown = is_whole ? metric : Metric::shared_bytes;
    return {.metric = metric,
            .before = gated_figure(before, shown),
            .after = gated_figure(after, shown),
            .repeats = has_parts && (!both_given || was_given != after.usage[given])};
  }
  if (!compares) {
    return {.metric = metric, .after = inferred(after, metric)};
  }
  MetricChange change{
      .metric = metric, .before = inferred(before, metric), .after = inferred(after, metric)};
  // A minimum that rises towards the old likely size is a better proof, and no larger kernel.
  change.repeats =
      both_given || (metric == likely ? !both_likely
                                      : both_likely || (change.after <= inferred(before, likely) &&
                                                        change.after > change.before));
  return change;
}

} // namespace ptxres
