#include "ptxres/check/tighten.h"

#include "ptxres/check/dynamic.h"
#include "ptxres/support/path.h"

#include <set>

namespace ptxres {
namespace {

/// Each figure at the lower of its two values. One that is only estimated gives way to one that is
/// known.
Figures lower_figures(const Kernel& before, const Kernel& after) {
  Figures figures;
  for (const MetricInfo& info : metric_table) {
    const std::optional<std::uint64_t> was = before.usage[info.metric];
    const std::optional<std::uint64_t> is = gated_figure(after, info.metric);
    const bool comparable =
        is_dynamic_figure(info.metric)
            ? dynamic_change(before, after, info.metric).before == was
            : is_estimated(before, info.metric) == is_estimated(after, info.metric);
    figures.set(info.metric, !is || (was && comparable && was < is) ? was : is);
  }
  return figures;
}

} // namespace

Report tightened(const Report& run, const Rewrite& rewrite) {
  const Report& selected = *rewrite.selected;
  Report next{.modules = run.modules, .kernels = run.kernels};
  const std::size_t first_old_module = next.modules.size();
  next.modules.insert(next.modules.end(), rewrite.whole->modules.begin(),
                      rewrite.whole->modules.end());
  std::set<std::pair<std::string, std::string>> read;
  for (const ModuleInfo& module : run.modules) {
    read.emplace(path_from(rewrite.folder, module.origin.path), arch_label(module.arch));
  }

  for (std::size_t row = 0; row < next.kernels.size(); ++row) {
    const std::optional<std::size_t> old_row = rewrite.diff->old_rows[row];
    if (!old_row) {
      continue;
    }
    const Kernel& before = selected.kernels[*old_row];
    Kernel& kernel = next.kernels[row];
    const Figures lower = lower_figures(before, kernel);
    // The variables must still add up to the figures that stay.
    const auto stays = [&](Metric metric) { return lower[metric] != gated_figure(kernel, metric); };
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
    kernel.usage = lower;
    kernel.differences.clear();
  }

  const auto keep = [&](const Kernel& kernel) {
    next.kernels.emplace_back(kernel).module += first_old_module;
  };
  for (const std::size_t row : rewrite.diff->removed) {
    if (const Kernel& kernel = selected.kernels[row];
        !run.omissions.empty() ||
        !read.contains({path_from(rewrite.folder, kernel.path), arch_label(kernel.arch)})) {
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
