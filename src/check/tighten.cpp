#include "ptxres/check/tighten.h"

#include "ptxres/diff/like_with_like.h"
#include "ptxres/join/bounds.h"
#include "ptxres/support/text.h"

#include <set>

namespace ptxres {
namespace {

/// The figures that stay as they were: those that have grown, and those that are now unknown.
MetricSet kept_figures(const Kernel& before, const Kernel& after) {
  MetricSet kept;
  for (const MetricInfo& info : metric_table) {
    if (const FigurePair pair = like_with_like(before, after, info.metric);
        pair.recorded && (!pair.figure || pair.figure > pair.recorded)) {
      kept.add(info.metric);
    }
  }
  return kept;
}

} // namespace

Report tightened(const Report& run, const Rewrite& rewrite) {
  const Report& selected = *rewrite.selected;
  Report next = run;
  const std::size_t first_old_module = next.modules.size();
  next.modules.insert(next.modules.end(), rewrite.whole->modules.begin(),
                      rewrite.whole->modules.end());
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
    if (stays(Metric::const_bytes) || stays(Metric::global_bytes)) {
      kernel.module = first_old_module + before.module;
    }
    if (before.predicted && !kernel.predicted) {
      kernel.predicted = before.predicted;
    } else if (before.predicted) {
      if (std::optional<Inference>& inference = kernel.predicted.value().inference;
          !inference && !kernel.usage[Metric::dynamic_shared_min_bytes]) {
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

  const auto keep = [&](const Kernel& kernel) {
    next.kernels.emplace_back(kernel).module += first_old_module;
  };
  for (const std::size_t row : rewrite.diff->removed) {
    if (const Kernel& kernel = selected.kernels[row];
        !run.omissions.empty() || !read.contains({kernel.path, arch_label(kernel.arch)})) {
      keep(kernel);
    }
  }
  for (std::size_t row = 0; row < run.kernels.size(); ++row) {
    // A GPU now runs another build, but other GPUs may still run this one.
    if (const std::optional<std::size_t> old_row = rewrite.diff->old_rows[row];
        old_row && selected.kernels[*old_row].arch.value_or(Arch{}).number !=
                       run.kernels[row].arch.value_or(Arch{}).number) {
      keep(selected.kernels[*old_row]);
    }
  }
  for (const Kernel& kernel : rewrite.whole->kernels) {
    if (!selects_arch(*rewrite.selection, kernel.arch) ||
        !selects_kernel(*rewrite.selection, kernel.name)) {
      keep(kernel);
    }
  }
  return next;
}

} // namespace ptxres
