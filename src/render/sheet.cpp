#include "ptxres/render/sheet.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

namespace ptxres {
namespace {

std::vector<Group> groups_of(std::span<const Kernel> kernels) {
  std::vector<Group> groups;
  std::unordered_map<std::string, std::size_t> by_template;
  std::unordered_map<std::string, std::size_t> by_kernel;
  std::unordered_set<std::string> seen;
  for (const Kernel& kernel : kernels) {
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

Sheet with_first_rows(Sheet sheet, std::size_t count) {
  const auto rest = sheet.kernels.begin() + static_cast<std::ptrdiff_t>(count);
  sheet.omitted_kernels.assign(std::move_iterator(rest), std::move_iterator(sheet.kernels.end()));
  sheet.kernels.erase(rest, sheet.kernels.end());
  sheet.omitted_rows += sheet.omitted_kernels.size();
  for (Finding& finding : sheet.findings) {
    if (finding.row && *finding.row >= count) {
      finding.omitted_row = *finding.row - count;
      finding.row.reset();
    }
  }
  return sheet;
}

} // namespace

Sheet sheet_of(Report report, Verdict verdict, const Arrangement& arrangement) {
  Sheet sheet{.modules = std::move(report.modules),
              .kernels = std::move(report.kernels),
              .findings = std::move(verdict.findings),
              .allowed = std::move(verdict.allowed),
              .tally = verdict.tally,
              .omissions = std::move(report.omissions),
              .omitted_rows = report.unsaved_rows,
              .first_file = report.files.empty() ? "" : input_name(report.files.front()),
              .rowless = std::move(report.rowless)};
  for (Finding& finding : sheet.allowed) { // Rows may be sorted or left out, and the name stays.
    finding.row.reset();
  }
  if (arrangement.group) {
    std::vector<Group> groups = groups_of(sheet.kernels);
    std::ranges::stable_sort(groups, std::greater(), [&](const Group& group) {
      return std::pair(group.usage[arrangement.sort.value_or(Metric::code_bytes)], group.rows);
    });
    groups.resize(std::min(groups.size(), arrangement.top.value_or(groups.size())));
    sheet.groups = std::move(groups);
    return sheet;
  }
  std::vector<std::size_t> rows(sheet.kernels.size());
  std::iota(rows.begin(), rows.end(), std::size_t{0});
  if (!arrangement.sort && !arrangement.sort_by_occupancy &&
      std::ranges::any_of(sheet.kernels, has_run)) {
    std::ranges::stable_sort(rows, std::greater(), [&](std::size_t row) {
      return std::pair(has_run(sheet.kernels[row]), total_seconds(sheet.kernels[row].launches));
    });
  } else if (arrangement.sort_by_occupancy) {
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) {
      const std::optional<Launch>& launch = sheet.kernels[row].launch;
      return launch ? launch->occupancy : 2.0;
    });
  } else if (arrangement.sort || arrangement.top) {
    std::ranges::stable_sort(rows, std::greater(), [&](std::size_t row) {
      return sheet.kernels[row].usage[arrangement.sort.value_or(Metric::total_shared_bytes)];
    });
  }
  keep_rows(sheet.kernels, sheet.findings, rows);
  return with_first_rows(std::move(sheet),
                         std::min(rows.size(), arrangement.top.value_or(rows.size())));
}

std::vector<const Kernel*> all_rows(const Sheet& sheet) {
  std::vector<const Kernel*> rows = addresses_of(sheet.kernels);
  append_moving(rows, addresses_of(sheet.omitted_kernels));
  return rows;
}

std::optional<std::size_t> index_in_all_rows(const Sheet& sheet, const Finding& finding) {
  return finding.omitted_row ? sheet.kernels.size() + *finding.omitted_row : finding.row;
}

const Kernel* kernel_of(const Sheet& sheet, const Finding& finding) {
  return finding.row           ? &sheet.kernels[*finding.row]
         : finding.omitted_row ? &sheet.omitted_kernels[*finding.omitted_row]
                               : nullptr;
}

} // namespace ptxres
