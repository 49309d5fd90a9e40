#include "ptxres/analysis/arrange.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/demangle.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

namespace ptxres {
namespace {

std::vector<Group> groups_of(const Report& report) {
  std::vector<Group> groups;
  std::unordered_map<std::string, std::size_t> by_template;
  std::unordered_map<std::string, std::size_t> by_kernel;
  std::unordered_set<std::string> seen;
  for (const Kernel& kernel : report.kernels) {
    const std::string stable = stable_name(kernel.name);
    const auto [known, is_new_kernel] = by_kernel.try_emplace(stable);
    if (is_new_kernel) {
      const std::string demangled = stable == kernel.name ? kernel.demangled : demangle(stable);
      const NameParts parts = split_name(demangled);
      const std::string name = plain_name(std::string(parts.scope).append(parts.base));
      known->second = by_template.try_emplace(name, groups.size()).first->second;
      if (known->second == groups.size()) {
        groups.push_back({.name = name});
      }
      ++groups[known->second].instantiations;
    }
    Group& group = groups[known->second];
    ++group.rows;
    const std::optional<std::uint64_t> code = kernel.usage[Metric::code_bytes];
    if (!seen.insert(arch_label(kernel.arch) + stable).second) {
      ++group.copies;
      group.copied_code_bytes = saturating_add(group.copied_code_bytes, code.value_or(0));
    }
    for (const MetricInfo& info : metric_table) {
      const std::optional<std::uint64_t> so_far = group.usage[info.metric];
      group.usage.set(info.metric, info.metric == Metric::code_bytes && code
                                       ? saturating_add(so_far.value_or(0), *code)
                                       : std::max(so_far, kernel.usage[info.metric]));
    }
  }
  return groups;
}

} // namespace

void arrange(Report& report, const Arrangement& arrangement) {
  if (arrangement.group) {
    std::vector<Group> groups = groups_of(report);
    std::ranges::stable_sort(groups, std::greater(), [&](const Group& group) {
      return std::pair(group.usage[arrangement.sort.value_or(Metric::code_bytes)], group.rows);
    });
    groups.resize(std::min(groups.size(), arrangement.top.value_or(groups.size())));
    report.groups = std::move(groups);
    return;
  }
  std::vector<std::size_t> rows(report.kernels.size());
  std::iota(rows.begin(), rows.end(), std::size_t{0});
  if (arrangement.sort_by_occupancy) {
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) {
      const std::optional<Launch>& launch = report.kernels[row].launch;
      return launch ? launch->occupancy : 2.0;
    });
  } else if (arrangement.sort || arrangement.top) {
    std::ranges::stable_sort(rows, std::greater(), [&](std::size_t row) {
      return report.kernels[row].usage[arrangement.sort.value_or(Metric::total_shared_bytes)];
    });
  }
  rows.resize(std::min(rows.size(), arrangement.top.value_or(rows.size())));
  report.omitted_rows += report.kernels.size() - rows.size();
  keep_rows(report, rows);
}

} // namespace ptxres
