#include "ptxres/join/bounds.h"

#include "ptxres/support/arithmetic.h"

#include <algorithm>

namespace ptxres {
namespace {

Bound at_least(std::uint64_t least, Reason reason) { return between(least, std::nullopt, reason); }

bool is_predicted_exactly(const KernelFacts& kernel, Metric metric) {
  return predicted_figure(kernel, metric) && !kernel.predicted.value().estimates.has(metric);
}

bool is_spill(Metric metric) {
  return metric == Metric::spill_store_bytes || metric == Metric::spill_load_bytes;
}

Bound predicted_bound(const Ledger& ledger, Metric metric, std::uint64_t figure) {
  if (metric == Metric::tensor_memory_columns && ledger.can_hold_more_columns) {
    return at_least(figure, Reason::allocations);
  }
  if (metric == Metric::barriers) { // ptxas can only remove some.
    return between(0, figure, Reason::estimate, figure);
  }
  return ledger.estimates.has(metric) && !is_inferred(metric)
             ? between(0, std::nullopt, Reason::estimate, figure)
             : exactly(figure);
}

/// Only code for one chip or family can allocate tensor memory. A profile names the GPU instead.
bool rules_out_tensor_memory(const KernelFacts& kernel) {
  if (kernel.predicted || !kernel.measured) {
    return kernel.predicted && !kernel.predicted->allocates_tensor_memory;
  }
  const Source source = kernel.measured->source;
  if (source == Source::cubin) {
    return !kernel.measured->allocates_tensor_memory;
  }
  return kernel.arch && (traits_of(*kernel.arch).tensor_columns == 0 ||
                         (kernel.arch->suffix == 0 && source != Source::profile));
}

/// Old releases print no cumulative size, and new ones leave a recursive callee out of it.
bool leaves_out_a_frame(const Measurement& measured, std::uint64_t stack) {
  const std::uint64_t own = measured.figures[Metric::frame_bytes].value_or(0);
  return std::ranges::any_of(measured.callees, [&](const Callee& callee) {
    // A cubin can give a callee the frame that it shares with its kernel.
    const bool is_shared = measured.source == Source::cubin && callee.frame_bytes == own;
    return !is_shared && stack < saturating_add(own, callee.frame_bytes.value_or(0));
  });
}

/// A log of ptxas does not say that a link is to come, but the PTX can.
bool awaits_link(const KernelFacts& kernel) {
  return is_provisional(kernel) || (kernel.predicted && kernel.predicted->calls_other_file &&
                                    (!kernel.measured || kernel.measured->source == Source::log));
}

/// Nothing where the link cannot change the figure.
std::optional<Bound> bound_before_link(const KernelFacts& kernel, Metric metric,
                                       std::uint64_t figure) {
  static const Measurement unmeasured;
  const Measurement& measured = kernel.measured ? *kernel.measured : unmeasured;
  if (const std::optional<std::uint64_t> linked = measured.after_link[metric]) {
    return exactly(*linked);
  }
  const bool calls_out = !measured.after_link[Metric::registers];
  switch (metric) {
  case Metric::shared_bytes: // ptxas leaves out callees' variables, which the PTX may show.
    return at_least(std::max(figure, predicted_figure(kernel, metric).value_or(0)),
                    Reason::device_link);
  case Metric::stack_bytes:
    return at_least(std::max(figure, largest_callee_frame(measured)), Reason::device_link);
  case Metric::const_bytes:
  case Metric::global_bytes:
  case Metric::registers:
  case Metric::barriers:
    return at_least(figure, Reason::device_link);
  default:
    return calls_out && (is_spill(metric) || metric == Metric::code_bytes)
               ? std::optional(at_least(figure, Reason::device_link))
               : std::nullopt;
  }
}

Bound measured_bound(const KernelFacts& kernel, Metric metric, std::uint64_t figure) {
  const Measurement& measured = kernel.measured.value();
  if (const std::optional<Bound> bound =
          awaits_link(kernel) ? bound_before_link(kernel, metric, figure) : std::nullopt) {
    return *bound;
  }
  if ((is_spill(metric) && measured.callee_spills_unknown) ||
      (metric == Metric::stack_bytes && leaves_out_a_frame(measured, figure))) {
    return at_least(figure, Reason::callees);
  }
  const std::uint64_t more = metric == Metric::shared_bytes ? measured.uncounted_shared_bytes : 0;
  return between(figure, saturating_add(figure, more), Reason::listing);
}

/// The measured bound, widened by whatever the PTX says against it.
Bound with_prediction(const Bound& bound, const KernelFacts& kernel, const Assessment& assessed,
                      Metric metric) {
  const bool may_be_stale = kernel.measured.value().paired_by_name;
  const std::uint64_t predicted = predicted_figure(kernel, metric).value_or(0);
  const auto is_unexplained = [&](const Difference& gap) { return is_mismatch(kernel, gap); };
  if (is_predicted_exactly(kernel, metric)) {
    // A cause explains a gap only if the halves are known to be of one build.
    const auto gap = std::ranges::find(assessed.differences, metric, &Difference::metric);
    const bool disagree =
        gap != assessed.differences.end() && (may_be_stale || is_unexplained(*gap));
    return disagree ? larger_of(bound, exactly(predicted)) : bound;
  }
  if (!may_be_stale) {
    return bound;
  }
  if (std::ranges::any_of(assessed.differences, is_unexplained)) {
    return at_least(bound.least, Reason::other_build);
  }
  return metric != Metric::barriers && bound.is_exact()
             ? between(bound.least, predicted, Reason::other_build)
             : bound;
}

/// With no launch to read, a kernel is taken to be given what it can touch.
Bound touched_dynamic(const KernelFacts& kernel, const Figures& usage) {
  const bool can_show_it =
      kernel.predicted || !kernel.measured || kernel.measured->may_use_dynamic.has_value();
  return between(usage[Metric::dynamic_shared_min_bytes].value_or(0),
                 usage[Metric::dynamic_shared_max_bytes],
                 can_show_it ? Reason::dynamic_size : Reason::dynamic_unseen,
                 usage[Metric::dynamic_shared_likely_bytes]);
}

Bound recorded_dynamic(const LaunchRecord& record, std::uint64_t bytes) {
  return record.is_of_other_build
             ? between(0, std::nullopt, Reason::other_build, bytes)
             : between(bytes - std::min(bytes, record.rounding_bytes),
                       saturating_add(bytes, record.rounding_bytes), Reason::rounded);
}

/// A given size can raise a recorded one, and settles one that is not known.
Bound dynamic_at(const LaunchRecord& record, std::optional<std::uint64_t> given,
                 const Bound& touched) {
  if (!record.dynamic_shared_bytes) {
    return given ? exactly(*given) : touched;
  }
  const Bound recorded = recorded_dynamic(record, *record.dynamic_shared_bytes);
  if (record.is_of_other_build && (given || touched.most == 0)) {
    return exactly(given.value_or(0));
  }
  return larger_of(recorded, exactly(given.value_or(0)));
}

} // namespace

bool is_mismatch(const KernelFacts& kernel, const Difference& difference) {
  return difference.cause.empty() && is_predicted_exactly(kernel, difference.metric);
}

Bound code_bound(const KernelFacts& kernel, const Assessment& assessed, Metric metric) {
  const std::optional<std::uint64_t> figure = assessed.usage[metric];
  if (!figure && metric == Metric::tensor_memory_columns && rules_out_tensor_memory(kernel)) {
    return exactly(0);
  }
  if (!figure) {
    return {};
  }
  if (!measured_figure(kernel, metric)) {
    const Bound predicted =
        kernel.predicted ? predicted_bound(*kernel.predicted, metric, *figure) : exactly(*figure);
    return !kernel.measured && predicted.is_exact() && awaits_link(kernel)
               ? bound_before_link(kernel, metric, predicted.least).value_or(predicted)
               : predicted;
  }
  const Bound measured = measured_bound(kernel, metric, *figure);
  return kernel.predicted ? with_prediction(measured, kernel, assessed, metric) : measured;
}

std::vector<SizedLaunch> sized_launches(const KernelFacts& kernel, const Assessment& assessed) {
  const Bound fixed = bound_of(assessed, Metric::shared_bytes);
  const Bound touched = touched_dynamic(kernel, assessed.usage);
  const std::optional<std::uint64_t> given = kernel.settings.dynamic_shared_bytes;
  std::vector<SizedLaunch> launches;
  for (const LaunchSettings& settings : launches_of(kernel)) {
    const std::size_t index = launches.size();
    const LaunchRecord record =
        index < kernel.launches.size() ? completed(kernel.launches[index], kernel) : LaunchRecord();
    const Bound dynamic = dynamic_at(record, given, touched);
    Bound total = sum_of(fixed, dynamic);
    if (const std::optional<std::uint64_t> traced = record.total_shared_bytes;
        traced && !assessed.usage[Metric::shared_bytes]) { // A trace alone has neither part.
      total = between(std::max(*traced, given.value_or(0)),
                      saturating_add(*traced, given.value_or(0)), Reason::dynamic_size);
    }
    launches.push_back({settings, dynamic, total});
  }
  return launches;
}

void set_bound(Assessment& assessed, Metric metric, const Bound& bound) {
  assessed.ranges.erase(metric);
  if (bound != bound_of(assessed, metric)) {
    assessed.ranges.emplace(metric, bound);
  }
}

} // namespace ptxres
