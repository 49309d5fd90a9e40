#include "ptxres/join/steps.h"

#include <algorithm>
#include <unordered_map>

namespace ptxres {
namespace {

struct Linked {
  KernelFacts* kernel;
  const Evidence* part;
};

bool is_from(const KernelFacts& kernel, Source source) {
  return kernel.measured && kernel.measured->source == source;
}

/// The kernels of `--log` only measure PTX, so they link among themselves.
std::string link_key(const Evidence& part, const KernelFacts& kernel) {
  return (part.modules[kernel.module].role == Role::given_log ? "log " : "") +
         arch_label(kernel.arch) + kernel.name;
}

/// A link only ever adds, so a kernel with less of anything is another one of the same name. Within
/// one file the two are of one build, where the link may also drop variables that nothing uses.
bool could_be_linked_from(const Measurement& linked, const KernelFacts& kernel, bool same_file) {
  return std::ranges::all_of(metric_table, [&](const MetricInfo& info) {
    const Metric metric = info.metric;
    const std::optional<std::uint64_t> after = linked.figures[metric];
    std::optional<std::uint64_t> before = measured_figure(kernel, metric);
    if (!after || !before || (metric == Metric::stack_bytes && linked.unbounded_stack) ||
        (same_file &&
         (metric == Metric::const_bytes || info.gated_as == Metric::global_data_bytes))) {
      return true;
    }
    if (metric == Metric::stack_bytes) {
      before = std::max(*before, largest_callee_frame(kernel.measured.value()));
    }
    if (metric == Metric::shared_bytes) {
      // Before the link, ptxas can add one variable's alignment to the plain sum of the PTX.
      constexpr std::uint64_t largest_alignment = 1024;
      before = same_file ? *before - std::min(*before, largest_alignment)
                         : std::min(*before, predicted_figure(kernel, metric).value_or(*before));
    }
    return metric == Metric::param_bytes ? after == before : after >= before;
  });
}

/// nvlink reports no spills and no frame, and linking does not change the kernel's own.
Measurement with_spills(Measurement linked, const Measurement& before_link) {
  for (const Metric metric :
       {Metric::frame_bytes, Metric::spill_store_bytes, Metric::spill_load_bytes}) {
    linked.figures.set(metric, std::max(linked.figures[metric], before_link.figures[metric]));
  }
  linked.callee_spills_unknown = true;
  return linked;
}

/// Whether `later` is `kernel` after the link.
bool supersedes(const Linked& later, const KernelFacts& kernel, const Evidence& part) {
  const KernelFacts& linked = *later.kernel;
  // A log shows that ptxas's figures were provisional only by having nvlink's as well.
  return (is_provisional(kernel) || is_from(linked, Source::nvlink)) &&
         could_be_linked_from(linked.measured.value(), kernel,
                              later.part == &part && linked.path == kernel.path);
}

} // namespace

std::vector<Evidence> linked(std::vector<Evidence> all) {
  const auto may_be_unlinked = [](const KernelFacts& kernel) {
    return is_provisional(kernel) || is_from(kernel, Source::log);
  };
  if (std::ranges::none_of(all, [&](const Evidence& part) {
        return std::ranges::any_of(part.kernels, may_be_unlinked);
      })) {
    return all;
  }
  std::unordered_multimap<std::string, Linked> candidates;
  for (Evidence& part : all) {
    for (KernelFacts& kernel : part.kernels) {
      if (is_from(kernel, Source::nvlink) ||
          (is_from(kernel, Source::cubin) && !is_provisional(kernel))) {
        candidates.emplace(link_key(part, kernel), Linked{&kernel, &part});
      }
    }
  }
  std::vector<std::vector<std::size_t>> kept(all.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Evidence& part = all[index];
    for (std::size_t row = 0; row < part.kernels.size(); ++row) {
      const KernelFacts& kernel = part.kernels[row];
      bool is_superseded = false;
      for (auto [entry, end] =
               candidates.equal_range(may_be_unlinked(kernel) ? link_key(part, kernel) : "");
           entry != end; ++entry) {
        KernelFacts& later = *entry->second.kernel;
        const bool follows = supersedes(entry->second, kernel, part);
        if (follows && is_from(later, Source::nvlink)) {
          later.measured = with_spills(later.measured.value(), kernel.measured.value());
          later.saved.reset();
        }
        is_superseded |= follows;
      }
      if (!is_superseded) {
        kept[index].push_back(row);
      }
    }
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    keep_rows(all[index].kernels, all[index].observations, kept[index]);
  }
  return all;
}

} // namespace ptxres
