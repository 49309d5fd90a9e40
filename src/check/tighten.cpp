#include "ptxres/check/tighten.h"

#include "ptxres/diff/compare.h"
#include "ptxres/diff/like_with_like.h"
#include "ptxres/join/bounds.h"
#include "ptxres/support/text.h"

#include <set>

namespace ptxres {
namespace {

/// Whether the growth is of a kind that no baseline gates, so that the new figure is to be saved.
bool follows_freely(const Kernel& before, const Kernel& after, Metric metric,
                    const FigurePair& pair) {
  const bool has_more_parameters =
      after.usage[Metric::param_bytes] > before.usage[Metric::param_bytes] &&
      after.usage[Metric::param_bytes] <= free_param_bytes;
  return pair.figure && info_of(metric).gated_as == Metric::param_bytes && has_more_parameters;
}

/// The figures that stay as they were: those that have grown, and those that are now unknown.
MetricSet kept_figures(const Kernel& before, const Kernel& after) {
  MetricSet kept;
  for (const MetricInfo& info : metric_table) {
    if (const FigurePair pair = like_with_like(before, after, info.metric);
        pair.recorded && (!pair.figure || pair.figure > pair.recorded) &&
        !follows_freely(before, after, info.metric, pair)) {
      kept.add(info.metric);
    }
  }
  return kept;
}

/// Copies a row of a baseline, with its module and its findings.
void keep_row(const Report& baseline, std::size_t row, Report& next) {
  next.kernels.emplace_back(baseline.kernels[row]).module = next.modules.size();
  next.modules.push_back(baseline.modules[baseline.kernels[row].module]);
  for (const Finding& finding : baseline.observations) {
    if (finding.row == row) {
      next.observations.emplace_back(finding).row = next.kernels.size() - 1;
    }
  }
}

} // namespace

Report with_unselected(Report run, const Report& baseline, const Selection& selection) {
  for (std::size_t row = 0; row < baseline.kernels.size(); ++row) {
    if (const Kernel& kernel = baseline.kernels[row];
        !selects_arch(selection, kernel.arch) || !selects_kernel(selection, kernel.name)) {
      keep_row(baseline, row, run);
    }
  }
  return run;
}

Report tightened(const Report& run, const Rewrite& rewrite) {
  const Report& selected = *rewrite.selected;
  Report next = run;

  // A baseline keeps only the end of each path, so each end of one that was read counts.
  std::set<std::pair<std::string, std::string>> read;
  for (const ModuleInfo& module : run.modules) {
    for (std::string_view end = module.origin.path; !end.empty(); end = after(end, "/")) {
      read.emplace(end, arch_label(module.arch));
    }
  }

  for (std::size_t row = 0; row < next.kernels.size(); ++row) {
    const std::optional<std::size_t> old_row = rewrite.diff->old_rows[row];
    if (!old_row) {
      continue;
    }
    const Kernel& before = selected.kernels[*old_row];
    Kernel& kernel = next.kernels[row];

    const MetricSet kept = kept_figures(before, kernel);
    // The variables and the launches must still give the figures that stay.
    const auto stays = [&](Metric metric) { return kept.has(metric); };
    if (stays(Metric::dynamic_shared_bytes)) {
      kernel.settings.dynamic_shared_bytes = before.settings.dynamic_shared_bytes;
      kernel.launches = before.launches;
      kernel.has_other_launches = before.has_other_launches;
    }
    if (stays(Metric::const_bytes) || stays(Metric::global_data_bytes)) {
      ModuleInfo module = next.modules[kernel.module];
      module.ledger = selected.modules[before.module].ledger;
      kernel.module = next.modules.size();
      next.modules.push_back(std::move(module));
    }
    if (before.predicted && !kernel.predicted) {
      kernel.predicted = before.predicted;
    } else if (before.predicted) {
      if (std::optional<Inference>& inference = kernel.predicted.value().inference;
          before.predicted->inference &&
          (stays(Metric::dynamic_shared_min_bytes) || stays(Metric::dynamic_shared_likely_bytes) ||
           stays(Metric::dynamic_shared_max_bytes))) {
        inference = before.predicted->inference;
      }
      for (const auto& [metric, layout] : {std::pair(Metric::shared_bytes, &Ledger::shared),
                                           std::pair(Metric::param_bytes, &Ledger::param),
                                           std::pair(Metric::local_bytes, &Ledger::local)}) {
        if (stays(metric)) {
          kernel.predicted.value().*layout = (*before.predicted).*layout;
        }
      }
    }
    for (const MetricInfo& info : metric_table) {
      if (stays(info.metric)) {
        kernel.usage.set(info.metric, before.usage[info.metric]);
        set_bound(kernel, info.metric, bound_of(before, info.metric));
      }
    }
  }

  for (const std::size_t row : rewrite.diff->removed) {
    if (const Kernel& kernel = selected.kernels[row];
        !run.omissions.empty() || !read.contains({kernel.path, arch_label(kernel.arch)})) {
      keep_row(selected, row, next);
    }
  }
  for (std::size_t row = 0; row < run.kernels.size(); ++row) {
    // A GPU now runs another build, but other GPUs may still run this one.
    if (const std::optional<std::size_t> old_row = rewrite.diff->old_rows[row];
        old_row && selected.kernels[*old_row].arch.value_or(Arch{}).number !=
                       run.kernels[row].arch.value_or(Arch{}).number) {
      keep_row(selected, *old_row, next);
    }
  }
  return with_unselected(std::move(next), *rewrite.whole, *rewrite.selection);
}

} // namespace ptxres
