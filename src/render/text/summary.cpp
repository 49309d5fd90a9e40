#include "ptxres/render/row_names.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

using Rows = std::vector<const Kernel*>;

/// How many rows have some of it. Marked if other rows could, and `-` if no row says.
Cell count_with(const Rows& rows, Metric metric) {
  std::size_t count = 0;
  std::size_t unknown = 0;
  for (const Kernel* kernel : rows) {
    const Bound bound = bound_of(*kernel, metric);
    const std::optional<std::uint64_t> figure = figure_of(*kernel, metric);
    count += figure > 0 ? 1U : 0U;
    unknown += !figure || (figure == 0 && bound.is_lower_bound()) ? 1U : 0U;
  }
  const bool is_estimate = std::ranges::any_of(rows, [&](const Kernel* kernel) {
    return bound_of(*kernel, metric).reason == Reason::estimate;
  });
  return {unknown == rows.size()
              ? "-"
              : formatted("{}{}{}", is_estimate ? "~" : "", count, unknown == 0 ? "" : "+"),
          count == 0 ? Ink::plain : Ink::yellow};
}

/// Returns the lines that it took.
std::size_t write_counts(Output& out, const Terminal& terminal, const Sheet& sheet,
                         Legend& legend) {
  std::map<std::pair<unsigned, std::string>, Rows> by_arch;
  for (const Kernel& kernel : sheet.kernels) {
    by_arch[{kernel.arch.value_or(Arch{}).number, arch_label(kernel.arch)}].push_back(&kernel);
  }
  Table table{.columns = {{"arch", Align::left, 0},
                          {"kernels"},
                          {"spill"},
                          {"use a stack"},
                          {"cannot launch"},
                          {"dynamic size not given"}}};
  for (const auto& [arch, rows] : by_arch) {
    const auto failing = std::ranges::count_if(
        rows, [](const Kernel* kernel) { return kernel->launch && !kernel->launch->launches(); });
    const bool is_modelled =
        std::ranges::any_of(rows, [](const Kernel* kernel) { return kernel->launch.has_value(); });
    const auto unsized = std::ranges::count_if(
        rows, [](const Kernel* kernel) { return lacks_dynamic_size(*kernel); });
    table.rows.push_back(
        {{arch.second, Ink::bold},
         {std::to_string(rows.size())},
         count_with(rows, Metric::spill_store_bytes),
         count_with(rows, Metric::stack_bytes),
         {is_modelled ? std::to_string(failing) : "-", failing == 0 ? Ink::plain : Ink::red},
         {unsized == 0 ? "" : std::to_string(unsized)}});
  }
  legend.add(table);
  write_table(out, terminal, table);
  return table.rows.size() + 1;
}

/// One row's figure, against the tighter of its limit and its budget.
struct Standing {
  const Kernel* kernel;
  std::string_view label;
  std::string used;
  std::string bound;
  /// Of the bound; or without one, the figure itself.
  double share;
  bool has_bound = true;
};

std::optional<Standing> standing_of(const Kernel& kernel, std::span<const BudgetRule* const> rules,
                                    Metric metric) {
  std::optional<std::uint64_t> bound = kernel.limits[metric];
  bool is_budget = false;
  for (const BudgetRule* rule : binding_rules(rules, metric)) {
    if (const std::optional<std::uint64_t> budget = rule->limits[metric];
        budget && (!bound || *budget <= *bound)) {
      bound = budget;
      is_budget = true;
    }
  }
  const std::uint64_t used = figure_of(kernel, metric).value_or(0);
  const bool is_always_shown = metric == Metric::stack_bytes ||
                               metric == Metric::spill_store_bytes || metric == Metric::registers;
  // Static shared memory that is all of it has the tighter limit, and needs no second line.
  const bool repeats = metric == Metric::total_shared_bytes && !is_budget &&
                       kernel.usage[Metric::shared_bytes] == used;
  const bool is_far = !is_budget && !is_always_shown && used < bound.value_or(0) / 20;
  if (used == 0 || (!bound && !is_always_shown) || repeats || is_far) {
    return std::nullopt;
  }
  return Standing{&kernel,
                  info_of(metric).label,
                  usage_text(kernel, metric),
                  bound ? formatted("{} {}", is_budget ? "budget" : "limit", *bound) : "",
                  static_cast<double>(used) /
                      static_cast<double>(std::max<std::uint64_t>(bound.value_or(1), 1)),
                  bound.has_value()};
}

std::optional<Standing> occupancy_standing(const Kernel& kernel,
                                           std::span<const BudgetRule* const> rules) {
  double least = 0;
  for (const BudgetRule* rule : binding_rules(rules, std::nullopt)) {
    least = std::max(least, rule->min_occupancy.value_or(0));
  }
  if (!kernel.launch || kernel.launch->occupancy >= 1) {
    return std::nullopt;
  }
  return Standing{&kernel,
                  "occupancy",
                  occupancy_cell(kernel, false).text,
                  least == 0 ? "" : "budget " + percent_text(least),
                  least - kernel.launch->occupancy,
                  false};
}

/// For each measure that some row has, the worst `count` kernels.
std::vector<std::vector<Standing>> worst_by_measure(const Sheet& sheet, const Policy& policy,
                                                    std::size_t count) {
  std::vector<std::vector<Standing>> measures(metric_table.size() + 1);
  for (const Kernel& kernel : sheet.kernels) {
    const std::vector<const BudgetRule*> rules = rules_for(policy, kernel);
    for (std::size_t i = 0; i < measures.size(); ++i) {
      if (std::optional<Standing> standing =
              i < metric_table.size() ? standing_of(kernel, rules, metric_table.at(i).metric)
                                      : occupancy_standing(kernel, rules)) {
        measures[i].push_back(std::move(*standing));
      }
    }
  }
  for (std::vector<Standing>& all : measures) {
    std::ranges::stable_sort(all, std::greater(), [](const Standing& standing) {
      return std::pair(standing.has_bound, standing.share);
    });
    std::set<std::string_view> named;
    std::erase_if(all, [&](const Standing& standing) {
      return named.size() == count || !named.insert(standing.kernel->name).second;
    });
  }
  std::erase_if(measures, [](const std::vector<Standing>& worst) { return worst.empty(); });
  return measures;
}

void write_worst(Output& out, const Terminal& terminal, const Sheet& sheet, const Policy& policy,
                 std::size_t lines, Legend& legend) {
  constexpr std::size_t most_each = 3;
  const std::vector<std::vector<Standing>> measures = worst_by_measure(sheet, policy, most_each);
  if (measures.empty()) {
    return;
  }
  const bool is_narrow =
      terminal.wraps && terminal.width < 100; // Names then take lines of their own.
  const std::size_t each =
      std::clamp<std::size_t>(lines / measures.size() / (is_narrow ? 2 : 1), 1, most_each);
  Table table{
      .columns = {
          {"the worst", Align::left, 0}, {""}, {""}, {"", Align::left}, {"arch", Align::left}}};
  Rows kernels;
  for (const std::vector<Standing>& worst : measures) {
    for (const Standing& standing : std::span(worst).first(std::min(each, worst.size()))) {
      kernels.push_back(standing.kernel);
      const bool has_share = standing.has_bound && !standing.bound.ends_with(" 0");
      table.rows.push_back(
          {{std::string(&standing == worst.data() ? standing.label : ""), Ink::bold},
           {standing.used},
           {has_share ? percent_text(standing.share) : "",
            standing.share > 1 ? Ink::red : Ink::plain},
           {(has_share ? "of " : "") + standing.bound, Ink::dim},
           {arch_label(standing.kernel->arch)}});
    }
  }
  constexpr std::size_t labels_width = 16;
  constexpr std::size_t indent = 4;
  const std::size_t room = room_for_first_column(terminal, table);
  const std::vector<std::string> names =
      short_names(addresses_of(sheet.kernels),
                  is_narrow ? terminal.width - indent : room - std::min(room, labels_width));
  table.columns.push_back({"kernel", Align::left});
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    table.rows[i].push_back({names[static_cast<std::size_t>(kernels[i] - sheet.kernels.data())]});
  }
  legend.add(table);
  write_table(out << '\n', terminal, table);
}

} // namespace

void write_summary(Output& out, const Terminal& terminal, const Sheet& sheet, const Policy& policy,
                   bool with_launches) {
  constexpr std::size_t table_lines = 24;
  Legend legend;
  if (with_launches) {
    write_launch_table(out, terminal, sheet, legend);
  }
  std::set<std::string_view> names;
  std::set<std::string_view> paths;
  for (const Kernel& kernel : sheet.kernels) {
    names.insert(kernel.name);
    paths.insert(kernel.path);
  }
  out.line("{}{} in {}", counted(sheet.kernels.size(), "kernel"),
           names.size() == sheet.kernels.size()
               ? ""
               : formatted(" with {}", counted(names.size(), "distinct name")),
           paths.size() == 1 ? printable(*paths.begin()) : counted(paths.size(), "file"));
  if (!sheet.kernels.empty()) {
    const std::size_t used = write_counts(out << '\n', terminal, sheet, legend);
    write_worst(out, terminal, sheet, policy, table_lines - std::min(table_lines, used), legend);
  }
  write_footer(out, terminal,
               legend.text() + (with_launches ? " The option --all shows every row." : ""));
}

} // namespace ptxres
