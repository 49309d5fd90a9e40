#include "ptxres/model/dynamic.h"
#include "ptxres/model/launch.h"
#include "ptxres/render/dynamic_text.h"
#include "ptxres/render/names.h"
#include "ptxres/render/text.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

constexpr std::array compared_metrics{Metric::shared_bytes, Metric::const_bytes,
                                      Metric::param_bytes};
/// Below this, a name gets a line of its own.
constexpr std::size_t narrowest_name = 28;

struct Density {
  /// With the code size.
  bool wide = false;
  /// Without the shares under 1%, the block size and some spacing.
  bool compact = false;
};

using Rows = std::vector<const Kernel*>;

/// Predicted, the relation, measured, and the share of the limit.
void add_comparison(std::vector<Cell>& cells, const Kernel& kernel, Metric metric,
                    Density density) {
  const std::optional<std::uint64_t> predicted = predicted_figure(kernel, metric);
  const std::optional<std::uint64_t> measured = measured_figure(kernel, metric);
  if (predicted && measured) {
    const Ink ink = predicted == measured ? Ink::green : Ink::yellow;
    cells.insert(cells.end(),
                 {{figure_text(predicted)},
                  {predicted == measured ? "=" : "!=", ink},
                  {usage_text(kernel, metric), predicted == measured ? Ink::plain : ink}});
  } else {
    cells.insert(cells.end(), {{usage_text(kernel, metric)}, {}, {}});
  }
  const std::uint64_t used = kernel.usage[metric].value_or(0);
  const std::optional<std::uint64_t> limit = kernel.limits[metric];
  const bool is_worth_showing =
      limit && used != 0 && (!density.compact || used >= divide_up(*limit, 100));
  cells.push_back(
      {is_worth_showing ? share_text(used, *limit) : "", used > limit ? Ink::red : Ink::dim});
}

std::vector<Cell> cells_of(const Kernel& kernel, Density density, bool with_origin) {
  std::vector<Cell> cells{{}, {with_origin ? arch_label(kernel.arch) : ""}};
  for (const Metric metric : compared_metrics) {
    add_comparison(cells, kernel, metric, density);
    if (metric == Metric::shared_bytes) {
      cells.push_back({dynamic_text(kernel)});
    }
  }
  const bool spills =
      kernel.usage[Metric::spill_store_bytes] > 0 || kernel.usage[Metric::spill_load_bytes] > 0;
  cells.push_back({demand_of(kernel).tensor_columns != 0
                       ? usage_text(kernel, Metric::tensor_memory_columns)
                       : ""});
  cells.push_back({usage_text(kernel, Metric::registers)});
  cells.push_back({usage_text(kernel, Metric::stack_bytes)});
  cells.push_back({spills ? figure_text(kernel.usage[Metric::spill_store_bytes]) + '/' +
                                usage_text(kernel, Metric::spill_load_bytes)
                          : usage_text(kernel, Metric::spill_store_bytes),
                   spills ? Ink::yellow : Ink::plain});
  cells.push_back({density.wide && kernel.usage[Metric::code_bytes]
                       ? usage_text(kernel, Metric::code_bytes)
                       : ""});
  cells.push_back(kernel.launch ? occupancy_cell(kernel.launch, !density.compact) : Cell());
  return cells;
}

Table table_of(const Rows& rows, Density density, bool with_origin) {
  Table table{.columns = {{"kernel", Align::left, 0}, {"arch", Align::left}}};
  for (const Metric metric : compared_metrics) {
    table.columns.insert(table.columns.end(), {{std::string(info_of(metric).label)},
                                               {"", Align::right, 1},
                                               {"", Align::left, 1},
                                               {"", Align::right, 1}});
    if (metric == Metric::shared_bytes) {
      table.columns.push_back({"dynamic"});
    }
  }
  const std::size_t gap = density.compact ? 1 : 2;
  table.columns.insert(table.columns.end(), {{"tmem"},
                                             {"regs"},
                                             {"stack", Align::right, gap},
                                             {"spills", Align::right, gap},
                                             {"code"},
                                             {density.compact ? "occ." : "occupancy"},
                                             {"file", Align::left}});
  for (const Kernel* kernel : rows) {
    table.rows.push_back(cells_of(*kernel, density, with_origin));
  }
  return table;
}

/// Which file each row is from, where the section's heading cannot say.
void add_origins(Table& table, const Sheet& sheet, const Rows& rows, bool with_paths) {
  std::map<std::string_view, std::size_t> uses;
  for (const Kernel* kernel : rows) {
    ++uses[kernel->name];
  }
  constexpr std::size_t origin_width = 24;
  const bool several_paths = with_paths && std::ranges::any_of(rows, [&](const Kernel* kernel) {
                               return kernel->path != rows.front()->path;
                             });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string member = part_name(sheet.modules[rows[i]->module].origin);
    table.rows[i].push_back({elided(several_paths ? file_name(rows[i]->path)
                                    : !with_paths && uses[rows[i]->name] > 1 ? member
                                                                             : "",
                                    origin_width),
                             Ink::dim});
  }
}

/// Prefers the full table, then a compact one, then names on lines of their own. Returns the names.
std::vector<std::string> write_rows(Output& out, const Terminal& terminal, const Sheet& sheet,
                                    const Rows& rows, bool with_origin) {
  constexpr std::size_t wide_terminal = 120;
  const auto make_table = [&](bool compact) {
    Table made = table_of(rows, {terminal.width >= wide_terminal, compact}, with_origin);
    add_origins(made, sheet, rows, with_origin);
    return made;
  };
  Table table = make_table(false);
  std::vector<std::string> names = short_names(rows, terminal.width);
  const std::size_t longest = display_width(std::ranges::max(names, {}, display_width));
  const std::size_t needed =
      std::clamp(longest, table.columns.front().heading.size(), narrowest_name);
  const auto room_in = [&](const Table& candidate) {
    return room_for_first_column(terminal, candidate);
  };
  if (room_in(table) < needed) {
    Table compact = make_table(true);
    if (room_in(compact) >= needed || room_in(table) == 0) {
      table = std::move(compact);
    }
  }
  const bool own_line = room_in(table) < needed;
  if (!own_line && room_in(table) < longest) {
    names = short_names(rows, room_in(table));
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    table.rows[i].front() = {names[i], Ink::bold};
  }
  write_table(out, terminal, table, own_line);
  return names;
}

std::string describe_sources(const Sheet& sheet, const Rows& rows) {
  std::set<std::string> sources;
  for (const Kernel* kernel : rows) {
    if (kernel->measured) {
      const std::string& version = sheet.modules[kernel->module].toolchain.version;
      const Source source = kernel->measured->source;
      sources.insert(source == Source::ptxas     ? std::string(trim("ptxas " + version))
                     : source == Source::nvlink  ? "nvlink"
                     : source == Source::log     ? "the log"
                     : source == Source::profile ? "the profiler"
                                                 : "the cubin");
    }
  }
  const bool predicted = std::ranges::any_of(
      rows, [](const Kernel* kernel) { return kernel->predicted && kernel->measured; });
  if (sources.empty()) {
    return "predicted from the PTX";
  }
  return formatted("{}measured by {}", predicted ? "predicted = " : "",
                   join(std::vector(sources.begin(), sources.end()), " and "));
}

/// A path that is too long for a terminal loses its middle. In a pipe it stays whole.
std::string title_of(const Kernel& kernel, const Terminal& terminal) {
  std::string title =
      kernel.arch ? formatted("{}, {}", kernel.path, to_string(*kernel.arch)) : kernel.path;
  title +=
      kernel.gpus.size() == 1 && !selects(kernel.gpus.front().arch, kernel.arch.value_or(Arch{}))
          ? " on " + kernel.gpus.front().label
          : "";
  return terminal.wraps ? elided(title, terminal.width - 1) : title;
}

void write_gaps(Output& out, const Terminal& terminal, const Rows& rows,
                const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Kernel& kernel = *rows[i];
    for (const Difference& difference : kernel.differences) {
      if (std::ranges::count(compared_metrics, difference.metric) != 0) {
        write_paragraph(out, terminal, 0,
                        formatted("{}: {} is {:+} on the prediction: {}.", names[i],
                                  info_of(difference.metric).label, difference.delta,
                                  difference.message));
      }
    }
  }
}

/// An opt-in or a caveat is always worth saying. A short report also says what would gain a block.
void write_launches(Output& out, const Terminal& terminal, const Rows& rows,
                    const std::vector<std::string>& names, bool few_rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Kernel& kernel = *rows[i];
    const std::optional<Launch>& launch = kernel.launch;
    if (few_rows && inference_of(kernel) != nullptr && lacks_dynamic_size(kernel)) {
      write_paragraph(out, terminal, 0, formatted("{}: {}", names[i], describe_dynamic(kernel)));
    }
    if (launch && launch->launches() &&
        (is_remarkable(*launch) ||
         (few_rows &&
          (kernel.settings.block || (!launch->upper_bound && !describe_gain(*launch).empty()))))) {
      write_paragraph(out, terminal, 0, formatted("{}: {}", names[i], describe_launch(*launch)));
    }
  }
}

/// Explains the marks that the table used, and gives the limits behind its percentages.
void write_legend(Output& out, const Terminal& terminal, const Sheet& sheet) {

  std::vector<std::string> limits;
  for (const Metric metric : compared_metrics) {
    std::set<std::uint64_t> values;
    std::vector<std::string> texts;
    for (const Kernel& kernel : sheet.kernels) {
      if (const std::optional<std::uint64_t> limit = kernel.limits[metric];
          limit && values.insert(*limit).second) {
        texts.push_back(std::to_string(*limit));
      }
    }
    if (!texts.empty()) {
      limits.push_back(formatted("{} {}", info_of(metric).label, join(texts, " or ")));
    }
  }
  std::string legend = formatted("Sizes in bytes; % of the limit ({}).", join(limits, ", "));
  const auto explain = [&](std::string_view sentence, const auto& applies) {
    legend += std::ranges::any_of(sheet.kernels, applies) ? sentence : "";
  };
  explain(" Occupancy is for the launch bounds or --block, else the best block.",
          [](const Kernel& kernel) { return kernel.launch.has_value(); });
  explain(" Spills are stores/loads.",
          [](const Kernel& kernel) { return kernel.usage[Metric::spill_store_bytes] > 0; });
  explain(" ~ is an estimate.", [](const Kernel& kernel) {
    return is_estimated(kernel, Metric::stack_bytes) || is_estimated(kernel, Metric::shared_bytes);
  });
  if (std::ranges::any_of(sheet.kernels, is_provisional)) {
    legend += " + is provisional, before the device link.";
  } else {
    explain(" + is a lower bound.", [](const Kernel& kernel) {
      return kernel.lower_bounds.has(Metric::stack_bytes) ||
             kernel.lower_bounds.has(Metric::spill_store_bytes);
    });
  }
  explain(" In dynamic, N+ is the proven minimum, and ~N the likely size where that is more.",
          [](const Kernel& kernel) {
            return contains_any(dynamic_text(kernel), {"+", "~"}) && lacks_dynamic_size(kernel);
          });
  explain(" A dynamic size with ~ is as ncu rounded it.",
          [](const Kernel& kernel) { return largest_rounding(kernel.launches) != 0; });
  explain(" ? is a size that is not known; explain says why.",
          [](const Kernel& kernel) { return dynamic_text(kernel).ends_with('?'); });
  Output wrapped;
  write_wrapped(wrapped, terminal.width, 0, 0, legend);
  out << '\n';
  const std::string lines = wrapped.text();
  for (const std::string_view line : split(lines, '\n')) {
    out << painted(terminal, Ink::dim, line) << '\n';
  }
}

} // namespace

std::string usage_text(const Kernel& kernel, Metric metric) {
  return (is_estimated(kernel, metric) ? "~" : "") + figure_text(kernel.usage[metric]) +
         (kernel.lower_bounds.has(metric) ? "+" : "");
}

void write_report_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                       std::span<const Gpu> gpus, bool keep_order) {
  constexpr std::size_t few = 12;
  if (sheet.kernels.empty()) {
    out << "No kernels.\n";
    return;
  }
  write_launch_table(out, terminal, sheet);
  std::vector<Rows> sections;
  std::map<std::pair<std::string_view, std::string>, std::size_t> index;
  for (const Kernel& kernel : sheet.kernels) {
    const std::size_t at =
        index.try_emplace({kernel.path, arch_label(kernel.arch)}, sections.size()).first->second;
    (at == sections.size() ? sections.emplace_back() : sections[at]).push_back(&kernel);
  }
  const bool merged = keep_order && sections.size() > 1;
  if (merged) {
    sections = {addresses_of(sheet.kernels)};
  }
  for (const Rows& rows : sections) {
    const std::string title =
        merged ? counted(rows.size(), "kernel") : title_of(*rows.front(), terminal);
    const std::string sources = describe_sources(sheet, rows);
    out << (&rows == sections.data() ? "" : "\n") << painted(terminal, Ink::bold, title)
        << (title.size() + sources.size() + 2 > terminal.width ? ":\n" : ": ") << printable(sources)
        << "\n\n";
    const std::vector<std::string> names = write_rows(out, terminal, sheet, rows, merged);
    Output notes;
    write_gaps(notes, terminal, rows, names);
    if (gpus.size() < 2) {
      write_launches(notes, terminal, rows, names, sheet.kernels.size() <= few && !merged);
    }
    out << (notes.text().empty() ? "" : "\n") << notes.text();
  }
  if (gpus.size() > 1) {
    out << '\n';
    write_gpu_table(out, terminal, sheet, gpus);
  }
  write_legend(out, terminal, sheet);
}

} // namespace ptxres
