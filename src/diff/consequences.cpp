#include "ptxres/diff/consequences.h"

#include "ptxres/diff/like_with_like.h"
#include "ptxres/join/bounds.h"
#include "ptxres/join/launch.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

/// The new kernel as it would be with the old one's figures, wherever those compare. What only the
/// new row knows thus counts on both sides.
Kernel with_old_figures(const Kernel& before, const Kernel& after) {
  Kernel kernel = after;
  for (const MetricInfo& info : metric_table) {
    if (const FigurePair pair = like_with_like(before, after, info.metric);
        pair.recorded && pair.figure && info.metric != Metric::total_shared_bytes) {
      kernel.usage.set(info.metric, pair.recorded);
      kernel.ranges.erase(info.metric);
    }
  }
  kernel.bounds = before.bounds.are_known && after.bounds.are_known ? before.bounds : after.bounds;
  if (like_with_like(before, after, Metric::dynamic_shared_bytes).recorded ||
      (!before.launches.empty() && !after.launches.empty())) {
    kernel.settings.dynamic_shared_bytes = before.settings.dynamic_shared_bytes;
    kernel.launches = before.launches;
    kernel.has_other_launches = before.has_other_launches;
    if (before.launches
            .empty()) { // Only the size was saved, and the blocks are still the new ones.
      kernel.launches = after.launches;
      for (LaunchRecord& record : kernel.launches) {
        record.dynamic_shared_bytes.reset();
      }
    }
  }
  return kernel;
}

/// By the likely size, where the real one is not known.
bool likely_needs_opt_in(const Kernel& kernel) {
  return std::ranges::any_of(sized_launches(kernel, kernel), [](const SizedLaunch& launch) {
    return outcome_of(launch.total, default_shared_limit) > Outcome::open;
  });
}

} // namespace

Consequences consequences_of(const Kernel& before, const Kernel& after) {
  if (!before.launch || !after.launch) {
    return {};
  }
  const Kernel earlier = with_old_figures(before, after);
  const WorstLaunch old = worst_launch(earlier);
  const Launch& was = old.launch.value();
  const Launch& is = *after.launch;
  if (!was.launches()) {
    return {};
  }
  if (!is.launches()) {
    return {{"it no longer launches: " + join(is.obstacles, "; ")}, true};
  }
  std::vector<std::string> consequences;
  bool breaks_launch = false;
  if (likely_needs_opt_in(after) && !likely_needs_opt_in(earlier)) {
    breaks_launch =
        !(after.host &&
          after.host->opt_in_bytes >= bound_of(after, Metric::dynamic_shared_bytes).least &&
          after.host->opt_in_bytes > 0);
    consequences.emplace_back("it now needs the opt-in above 48 KiB");
  }
  if (is.needs_non_portable_cluster && !was.needs_non_portable_cluster) {
    consequences.emplace_back("it now needs the attribute for a non-portable cluster size");
  }
  const auto note_loss = [&](const Launch& from, const Launch& to, std::string_view when) {
    if (!to.launches() && from.launches()) {
      breaks_launch = true;
      consequences.push_back(
          formatted("{}it no longer launches: {}", when, join(to.obstacles, "; ")));
    } else if (to.occupancy < from.occupancy) {
      consequences.push_back(formatted("{}occupancy falls from {:.0f}% to {:.0f}%{}", when,
                                       from.occupancy * 100, to.occupancy * 100,
                                       to.block == from.block
                                           ? formatted(", and an SM's blocks from {} to {}",
                                                       from.blocks_per_sm, to.blocks_per_sm)
                                           : ""));
    }
  };
  note_loss(was, is, "");
  if (const std::optional<Launch> likely = worst_launch(after).likely;
      likely && before.usage[Metric::dynamic_shared_likely_bytes]) {
    note_loss(old.likely.value_or(was), *likely, "at the likely size, ");
  }
  if (is.max_block < was.max_block) {
    consequences.push_back(
        formatted("its largest block falls from {} to {} threads", was.max_block, is.max_block));
  }
  return {std::move(consequences), breaks_launch};
}

} // namespace ptxres
