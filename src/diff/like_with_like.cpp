#include "ptxres/diff/like_with_like.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr Metric launch_size = Metric::dynamic_shared_bytes;
constexpr Metric least_touched = Metric::dynamic_shared_min_bytes;
constexpr Metric likely_touched = Metric::dynamic_shared_likely_bytes;
constexpr Metric most_touched = Metric::dynamic_shared_max_bytes;

FigurePair numbers(std::optional<std::uint64_t> recorded, std::optional<std::uint64_t> figure) {
  return {recorded, figure, figure ? exactly(*figure) : Bound()};
}

/// Whether the new row is of an input that shows what the old row's input left out.
bool shows_more(const Bound& was, const Kernel& after, const Bound& now) {
  if (was.reason == Reason::device_link) {
    return !is_provisional(after) && now.reason != Reason::device_link;
  }
  if (was.reason == Reason::callees) {
    return now.is_exact() && !after.callees.empty();
  }
  return was.reason == Reason::estimate && now.reason != Reason::estimate;
}

FigurePair plain_pair(const Kernel& before, const Kernel& after, Metric metric) {
  const Bound was = bound_of(before, metric);
  const Bound now = bound_of(after, metric);
  const std::optional<std::uint64_t> recorded = figure_of(before, metric);
  const std::optional<std::uint64_t> figure = figure_of(after, metric);
  if (!recorded || (figure && shows_more(was, after, now))) {
    return {std::nullopt, figure, now};
  }
  if (!figure || (now.reason == Reason::estimate && was.reason != Reason::estimate)) {
    return {recorded, std::nullopt, {.reason = now.reason}};
  }
  if (was.is_exact() || (was.most && !now.most)) {
    return {recorded, figure, {now.least, now.most, std::nullopt, now.reason}};
  }
  // Release 1 left callees out of a figure from before the device link.
  const bool may_lack_callees = was.reason == Reason::old_baseline && is_provisional(after);
  const bool is_no_growth = may_lack_callees ? after.usage[metric] <= recorded
                                             : was.most && now.is_exact() && figure <= was.most;
  return numbers(recorded, is_no_growth ? std::min(figure, recorded) : figure);
}

bool has_launch_size(const Kernel& kernel) {
  return kernel.settings.dynamic_shared_bytes || largest_dynamic(kernel.launches);
}

/// Nothing is inferred of a kernel that has no dynamic memory, but all its sizes are 0.
bool has_no_dynamic(const Kernel& kernel) {
  return kernel.usage[most_touched] == 0 && inference_of(kernel) == nullptr;
}

bool shows_touched(const Kernel& kernel) {
  return has_no_dynamic(kernel) || inference_of(kernel) != nullptr;
}

/// The first release saw dynamic memory only where an array declares it, and a cubin still does.
bool may_have_missed_dynamic(const Kernel& before, const Kernel& after) {
  return has_no_dynamic(before) && !has_no_dynamic(after) && after.predicted &&
         after.predicted->dynamic_arrays.empty() && !is_from_baseline(after);
}

bool has_computed_launch(const Kernel& kernel) {
  return !kernel.settings.dynamic_shared_bytes && !has_no_dynamic(kernel) &&
         std::ranges::any_of(kernel.launches, [&](const LaunchRecord& record) {
           return record.source == Recorder::host &&
                  !completed(record, kernel).dynamic_shared_bytes;
         });
}

FigurePair launch_size_pair(const Kernel& before, const Kernel& after) {
  if (!has_launch_size(before)) {
    const bool is_new_array = has_no_dynamic(before) && !has_no_dynamic(after) &&
                              has_launch_size(after) && !may_have_missed_dynamic(before, after);
    return numbers(is_new_array ? std::optional<std::uint64_t>(0) : std::nullopt,
                   after.usage[launch_size]);
  }
  const FigurePair pair = plain_pair(before, after, launch_size);
  const bool lost_its_size = (has_computed_launch(after) && !has_computed_launch(before) &&
                              pair.figure <= pair.recorded) ||
                             (!has_launch_size(after) && !has_no_dynamic(after) &&
                              bound_of(before, launch_size).is_exact());
  return lost_its_size
             ? FigurePair{before.usage[launch_size], std::nullopt, {.reason = Reason::dynamic_size}}
             : pair;
}

std::optional<std::uint64_t> touched(const Kernel& kernel, Metric metric) {
  return has_no_dynamic(kernel) ? 0 : kernel.usage[metric];
}

/// Whether a difference between two rows' inferred sizes is one between the kernels.
bool inferences_compare(const Kernel& before, const Kernel& after) {
  const Inference* const was = inference_of(before);
  const Inference* const is = inference_of(after);
  return was == nullptr || is == nullptr
             ? shows_touched(before) && !may_have_missed_dynamic(before, after)
             : was->version >= oldest_comparable_inference && was->version <= inference_version &&
                   was->knows_block() == is->knows_block();
}

/// Of the three inferred sizes, the one that best shows what happened.
Metric leading_size(const Kernel& before, const Kernel& after) {
  const auto was = [&](Metric metric) { return touched(before, metric); };
  const auto is = [&](Metric metric) { return touched(after, metric); };
  const bool both_likely = was(likely_touched) && is(likely_touched);
  if (both_likely && is(likely_touched) > was(likely_touched)) {
    return likely_touched;
  }
  if (is(least_touched) > std::max(was(least_touched), was(likely_touched))) {
    return least_touched;
  }
  if (was(most_touched) && (!is(most_touched) || is(most_touched) > was(most_touched))) {
    return most_touched;
  }
  return both_likely ? likely_touched : least_touched;
}

FigurePair inferred_pair(const Kernel& before, const Kernel& after, Metric metric) {
  if (!inferences_compare(before, after)) {
    return numbers(std::nullopt, touched(after, metric));
  }
  FigurePair pair = numbers(touched(before, metric), touched(after, metric));
  const Bound dynamic = bound_of(after, launch_size);
  if (!pair.figure) { // A kernel touches no more than it is given.
    pair.now = between(0, dynamic.most, std::max(dynamic.reason, Reason::dynamic_size));
  }
  const bool launch_guards_it =
      launch_size_pair(before, after).recorded &&
      (bound_of(before, launch_size).is_exact() || !has_launch_size(after));
  // A minimum that rises towards the old likely size is a better proof, and no larger kernel.
  if (metric == least_touched && pair.figure > pair.recorded &&
      pair.figure <= touched(before, likely_touched)) {
    pair.now = exactly(pair.recorded.value_or(0));
    pair.repeats = true;
  }
  pair.repeats |= launch_guards_it || metric != leading_size(before, after);
  return pair;
}

FigurePair total_pair(const Kernel& before, const Kernel& after) {
  const bool has_parts = before.usage[Metric::shared_bytes] && after.usage[Metric::shared_bytes];
  const bool is_whole =
      !has_parts || launch_size_pair(before, after).recorded ||
      (inferences_compare(before, after) && shows_touched(after) && !has_launch_size(after));
  FigurePair pair =
      plain_pair(before, after, is_whole ? Metric::total_shared_bytes : Metric::shared_bytes);
  pair.repeats = has_parts;
  return pair;
}

} // namespace

FigurePair like_with_like(const Kernel& before, const Kernel& after, Metric metric) {
  return metric == Metric::total_shared_bytes ? total_pair(before, after)
         : metric == launch_size              ? launch_size_pair(before, after)
         : is_inferred(metric)                ? inferred_pair(before, after, metric)
                                              : plain_pair(before, after, metric);
}

} // namespace ptxres
