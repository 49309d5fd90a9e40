#include "ptxres/check/consequences.h"

#include "ptxres/check/dynamic.h"
#include "ptxres/model/dynamic.h"
#include "ptxres/model/launch.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

bool know_the_same(const Kernel& before, const Kernel& after) {
  const auto is_known_alike = [&](Metric metric) {
    return before.usage[metric].has_value() == after.usage[metric].has_value();
  };
  return is_known_alike(Metric::registers) &&
         (dynamic_change(before, after, Metric::total_shared_bytes).after ==
          gated_figure(after, Metric::total_shared_bytes)) &&
         (is_known_alike(Metric::dynamic_shared_bytes) ||
          before.usage[Metric::dynamic_shared_bytes] == 0);
}

/// The old kernel, with the new one's facts wherever its own input does not show them. A baseline
/// keeps only figures and bounds, and a log has no bounds.
Kernel completed(const Kernel& before, const Kernel& after) {
  const bool is_baseline = !before.target && !before.measured;
  Kernel kernel = is_baseline ? after : before;
  kernel.usage = before.usage;
  kernel.usage.fill_from(after.usage);
  kernel.usage.set(Metric::dynamic_shared_bytes, before.usage[Metric::dynamic_shared_bytes]);
  kernel.differences = before.differences;
  kernel.gpus = after.gpus;
  kernel.bounds = before.bounds.are_known && after.bounds.are_known ? before.bounds : after.bounds;
  if (is_baseline) {
    kernel.settings.dynamic_shared_bytes.reset();
    for (LaunchRecord& record : kernel.launches) {
      record.dynamic_shared_bytes =
          std::min(record.dynamic_shared_bytes, before.usage[Metric::dynamic_shared_bytes]);
    }
  }
  kernel.launch = launch_of(kernel);
  return kernel;
}

} // namespace

std::vector<std::string> consequences_of(const Kernel& before, const Kernel& after) {
  if (!before.launch || !after.launch || !know_the_same(before, after)) {
    return {};
  }
  const Kernel old = completed(before, after);
  const Launch& was = old.launch.value();
  const Launch& is = *after.launch;
  if (!was.launches()) {
    return {};
  }
  if (!is.launches()) {
    return {"it no longer launches: " + join(is.obstacles, "; ")};
  }
  std::vector<std::string> consequences;
  if (is.needs_opt_in && !was.needs_opt_in) {
    consequences.emplace_back("it now needs the opt-in above 48 KiB");
  }
  if (is.needs_non_portable_cluster && !was.needs_non_portable_cluster) {
    consequences.emplace_back("it now needs the attribute for a non-portable cluster size");
  }
  const auto note_loss = [&](const Launch& from, const Launch& to, std::string_view when) {
    if (!to.launches() && from.launches()) {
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
  if (const std::optional<Launch> likely = likely_launch(after);
      likely && before.usage[Metric::dynamic_shared_likely_bytes]) {
    note_loss(likely_launch(old).value_or(was), *likely, "at the likely size, ");
  }
  if (is.max_block < was.max_block) {
    consequences.push_back(
        formatted("its largest block falls from {} to {} threads", was.max_block, is.max_block));
  }
  return consequences;
}

} // namespace ptxres
