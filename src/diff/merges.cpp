#include "ptxres/diff/merges.h"

#include "ptxres/support/arithmetic.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// A module's constants or globals, without padding.
struct ModuleData {
  /// Only to tell modules apart, since a baseline does not number them.
  std::string path;
  std::map<std::string, std::uint64_t> variables;
  /// A cubin gives no names, and a baseline only those of the largest variables.
  std::uint64_t unnamed_bytes = 0;

  auto operator<=>(const ModuleData&) const = default;
};

ModuleData data_of(const Kernel& kernel, Metric metric, const Layout* layout) {
  ModuleData data{.path = kernel.path, .unnamed_bytes = figure_of(kernel, metric).value_or(0)};
  for (const Slot& slot : layout != nullptr ? std::span(*layout) : std::span<const Slot>()) {
    const bool is_variable = slot.kind == SlotKind::variable;
    const bool is_counted =
        metric == Metric::const_bytes || (is_variable && !is_incidental(slot.name, slot.size));
    if (!is_counted || slot.name == other_variables) {
      continue;
    }
    data.unnamed_bytes -= std::min(data.unnamed_bytes, slot.size);
    if (is_variable) {
      data.variables[stable_name_of(slot)] += slot.size;
    }
  }
  return data;
}

/// Whether each of its variables was there and no smaller, or could be among the unnamed bytes.
bool is_made_of(const ModuleData& now, const std::set<ModuleData>& sources) {
  std::map<std::string_view, std::uint64_t> old_sizes;
  std::uint64_t spare_bytes = 0;
  for (const ModuleData& source : sources) {
    spare_bytes = saturating_add(spare_bytes, source.unnamed_bytes);
    for (const auto& [name, size] : source.variables) {
      old_sizes[name] = std::max(old_sizes[name], size);
    }
  }
  std::uint64_t new_bytes = now.unnamed_bytes;
  for (const auto& [name, size] : now.variables) {
    new_bytes = saturating_add(new_bytes, size - std::min(size, old_sizes[name]));
  }
  return new_bytes <= spare_bytes;
}

} // namespace

Merges::Merges(const Report& before, const Report& after,
               std::span<const std::optional<std::size_t>> old_rows)
    : before_(&before), after_(&after) {
  for (std::size_t row = 0; row < after.kernels.size(); ++row) {
    if (const std::optional<std::size_t> old_row = old_rows[row]) {
      arrivals_[after.kernels[row].module].push_back(&before.kernels[*old_row]);
    }
  }
}

bool Merges::explain(const Kernel& kernel, Metric metric) {
  const auto [answer, is_new] = answers_.try_emplace({kernel.module, metric});
  if (is_new) {
    const Layout* const layout = layout_behind(*after_, kernel, metric);
    std::set<ModuleData> sources;
    for (const Kernel* old : arrivals_.at(kernel.module)) {
      sources.insert(data_of(*old, metric,
                             layout != nullptr ? layout_behind(*before_, *old, metric) : nullptr));
    }
    answer->second = sources.size() > 1 && is_made_of(data_of(kernel, metric, layout), sources);
  }
  return answer->second;
}

} // namespace ptxres
