#include "ptxres/analysis/linking.h"

#include "ptxres/analysis/join.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

namespace ptxres {
namespace {

std::string link_key(const Kernel& kernel) { return arch_label(kernel.arch) + kernel.name; }

/// A link only ever adds, so a kernel with less of something is another one of the same name.
bool could_be_linked_from(const Kernel& linked, const Kernel& kernel) {
  const auto shrank = [&](Metric metric) {
    return linked.usage[metric] && linked.usage[metric] < kernel.usage[metric];
  };
  const bool params_differ = linked.usage[Metric::param_bytes] &&
                             kernel.usage[Metric::param_bytes] &&
                             linked.usage[Metric::param_bytes] != kernel.usage[Metric::param_bytes];
  // Before the link, ptxas can add one variable's alignment to the shared figure.
  constexpr std::uint64_t alignment_slack = 1024;
  const bool shared_shrank =
      shrank(Metric::shared_bytes) && kernel.usage[Metric::shared_bytes].value_or(0) -
                                              linked.usage[Metric::shared_bytes].value_or(0) >
                                          alignment_slack;
  return !params_differ && !shared_shrank && !shrank(Metric::registers);
}

/// nvlink reports no spills and no frame, and linking does not change the kernel's own.
void inherit_spills(Kernel& linked, const Measurement& before_link) {
  if (!linked.measured || linked.measured->source != Source::nvlink) {
    return;
  }
  Figures& figures = linked.measured->figures;
  for (const Metric metric :
       {Metric::frame_bytes, Metric::spill_store_bytes, Metric::spill_load_bytes}) {
    figures.set(metric, std::max(figures[metric], before_link.figures[metric]));
  }
  linked.measured->callee_spills_unknown = true;
  reconcile(linked);
}

} // namespace

void replace_provisional(Report& report) {
  const auto is_from = [](const Kernel& kernel, Source source) {
    return kernel.measured && kernel.measured->source == source;
  };
  if (std::ranges::none_of(report.kernels, [&](const Kernel& kernel) {
        return is_provisional(kernel) || is_from(kernel, Source::nvlink);
      })) {
    return;
  }
  std::unordered_multimap<std::string, Kernel*> linked;
  for (Kernel& kernel : report.kernels) {
    if (is_from(kernel, Source::nvlink) ||
        (is_from(kernel, Source::cubin) && !is_provisional(kernel))) {
      linked.emplace(link_key(kernel), &kernel);
    }
  }
  std::vector<std::size_t> kept;
  std::vector<bool> replaced(report.kernels.size());
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    const Kernel& kernel = report.kernels[row];
    // A log shows that ptxas's figures were provisional only by having nvlink's as well.
    auto [first, last] = linked.equal_range(
        is_provisional(kernel) || is_from(kernel, Source::log) ? link_key(kernel) : "");
    for (; first != last; ++first) {
      if (kernel.measured && could_be_linked_from(*first->second, kernel) &&
          (is_provisional(kernel) || is_from(*first->second, Source::nvlink))) {
        inherit_spills(*first->second, *kernel.measured);
        replaced[row] = true;
      }
    }
    if (!replaced[row]) {
      kept.push_back(row);
    }
  }
  keep_rows(report, kept);
}

} // namespace ptxres
