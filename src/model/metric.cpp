#include "ptxres/model/metric.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {

static_assert(std::ranges::all_of(metric_table,
                                  [](const MetricInfo& row) {
                                    return &info_of(row.metric) == &row;
                                  }),
              "the table's rows follow the enum's order");

std::optional<Metric> find_metric(std::string_view name) {
  const auto* const row = std::ranges::find(metric_table, name, &MetricInfo::name);
  return row == metric_table.end() ? std::nullopt : std::optional(row->metric);
}

Metric require_metric(std::string_view name) {
  constexpr auto short_forms = std::to_array<std::pair<std::string_view, Metric>>({
      {"smem", Metric::total_shared_bytes},
      {"regs", Metric::registers},
      {"spill", Metric::spill_store_bytes},
      {"spills", Metric::spill_store_bytes},
  });
  const std::string lower = lower_case(name);
  for (const auto& [form, metric] : short_forms) {
    if (form == lower) {
      return metric;
    }
  }
  std::vector<std::string_view> names;
  for (const MetricInfo& row : metric_table) {
    if (row.name == lower || row.name == lower + "_bytes") {
      return row.metric;
    }
    names.push_back(row.name);
  }
  throw Error(formatted("unknown metric '{}'{}", name, suggestion(name, names)));
}

void Figures::fill_from(const Figures& other) {
  for (const MetricInfo& row : metric_table) {
    if (!known_.has(row.metric)) {
      set(row.metric, other[row.metric]);
    }
  }
}

} // namespace ptxres
