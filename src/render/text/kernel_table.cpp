#include "ptxres/render/text/kernel_table.h"

#include "ptxres/join/launch.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

constexpr std::size_t short_table_rows = 12;

using RowSpan = std::span<const Kernel* const>;
/// The cells that show one thing about a row.
using Cells = std::vector<Cell>;

struct Field {
  std::vector<Column> columns;
  std::function<Cells(const Kernel&)> cells;
  /// Set if the field can be left out where no row has the figure.
  std::optional<Metric> metric;
  /// What stands for an empty cell where a blank would mean "as above".
  std::string_view nothing = "-";
};

/// Predicted, the relation, measured, and the share of the limit. A brief one gives a figure that
/// both agree on once.
Cells comparison(const Kernel& kernel, Metric metric, bool brief) {
  const std::optional<std::uint64_t> predicted = predicted_figure(kernel, metric);
  const std::optional<std::uint64_t> measured = measured_figure(kernel, metric);
  Cells cells{{usage_text(kernel, metric)}, {}, {}};
  if (predicted && measured && (predicted != measured || (!brief && measured != 0))) {
    const bool agree = predicted == measured;
    cells = {
        {figure_text(predicted)},
        {agree ? "=" : "!=", agree ? Ink::green : Ink::yellow},
        {figure_of(kernel, metric) == measured ? usage_text(kernel, metric) : figure_text(measured),
         agree ? Ink::plain : Ink::yellow}};
  }
  const std::uint64_t used = kernel.usage[metric].value_or(0);
  const std::optional<std::uint64_t> limit = notable_limit(kernel, metric);
  cells.push_back({limit ? share_text(used, *limit) : "", used > limit ? Ink::red : Ink::dim});
  return cells;
}

Cells spill_cells(const Kernel& kernel) {
  if (kernel.usage[Metric::spill_store_bytes] > 0 || kernel.usage[Metric::spill_load_bytes] > 0) {
    return {{figure_text(kernel.usage[Metric::spill_store_bytes]) + '/' +
                 usage_text(kernel, Metric::spill_load_bytes),
             Ink::yellow}};
  }
  return {{usage_text(kernel, Metric::spill_store_bytes)}};
}

/// A compact table does without the block size and some spacing.
std::vector<Field> fields_of(bool compact, bool brief, bool with_code) {
  const auto compared = [&](Metric metric) {
    return Field{{{std::string(info_of(metric).label)},
                  {"", Align::right, 1},
                  {"", Align::left, 1},
                  {"", Align::right, 1}},
                 [=](const Kernel& kernel) { return comparison(kernel, metric, brief); },
                 metric};
  };
  const auto plain = [](Column column, Metric metric) {
    return Field{{std::move(column)},
                 [=](const Kernel& kernel) { return Cells{{usage_text(kernel, metric)}}; },
                 metric};
  };
  const std::size_t gap = compact ? 1 : 2;
  return {
      compared(Metric::shared_bytes),
      {{{"dynamic"}}, [](const Kernel& kernel) { return Cells{{dynamic_text(kernel)}}; }, {}, "0"},
      compared(Metric::const_bytes),
      compared(Metric::param_bytes),
      {{{"tmem"}},
       [](const Kernel& kernel) {
         return Cells{{demand_of(kernel).tensor_columns != 0
                           ? usage_text(kernel, Metric::tensor_memory_columns)
                           : ""}};
       },
       {},
       "0"},
      plain({"regs"}, Metric::registers),
      plain({"stack", Align::right, gap}, Metric::stack_bytes),
      {{{"spills", Align::right, gap}}, spill_cells, Metric::spill_store_bytes},
      {{{"code"}},
       [=](const Kernel& kernel) {
         return Cells{{with_code && kernel.usage[Metric::code_bytes]
                           ? usage_text(kernel, Metric::code_bytes)
                           : ""}};
       }},
      {{{compact ? "occ." : "occupancy"}}, [=](const Kernel& kernel) {
         return Cells{kernel.launch ? occupancy_cell(kernel, !compact) : Cell()};
       }}};
}

/// Removes the fields that say the same nothing of every row, and says which. A short table keeps
/// its zeros.
std::string drop_empty_fields(std::vector<Field>& fields, RowSpan rows) {
  std::vector<std::string> unknown;
  std::vector<std::string> zero;
  std::erase_if(fields, [&](const Field& field) {
    const auto all_show = [&](std::string_view text) {
      return field.metric && std::ranges::all_of(rows, [&](const Kernel* kernel) {
               return usage_text(*kernel, *field.metric) == text &&
                      predicted_figure(*kernel, *field.metric).value_or(0) == 0;
             });
    };
    std::vector<std::string>* const list = all_show("-") ? &unknown
                                           : rows.size() > short_table_rows && all_show("0")
                                               ? &zero
                                               : nullptr;
    if (list != nullptr) {
      list->push_back(field.columns.front().heading);
    }
    return list != nullptr;
  });
  return std::string(
      trim((zero.empty() ? "" : formatted("0 in every row: {}. ", join(zero, ", "))) +
           (unknown.empty() ? "" : formatted("Unknown in every row: {}.", join(unknown, ", ")))));
}

/// One kernel, with a row for each of its architectures.
struct Entry {
  std::vector<const Kernel*> rows;
};

std::vector<Entry> entries_of(RowSpan rows, RowOrder order) {
  std::vector<Entry> entries;
  std::map<std::pair<std::string_view, std::string>, std::size_t> copies;
  std::map<std::pair<std::string_view, std::size_t>, std::size_t> places;
  for (const Kernel* kernel : rows) {
    const bool stands_alone = order == RowOrder::as_given || kernel->variant;
    const std::size_t ordinal = ++copies[{
        kernel->demangled, arch_label(kernel->arch) + (stands_alone ? kernel->path : "")}];
    const std::size_t place =
        stands_alone
            ? entries.size()
            : places.try_emplace({kernel->demangled, ordinal}, entries.size()).first->second;
    (place == entries.size() ? entries.emplace_back() : entries[place]).rows.push_back(kernel);
  }
  for (Entry& entry : entries) {
    std::ranges::stable_sort(
        entry.rows, {}, [](const Kernel* kernel) { return kernel->arch.value_or(Arch{}).number; });
  }
  return entries;
}

bool read_alike(const Cells& left, const Cells& right) {
  return std::ranges::equal(left, right, {}, &Cell::text, &Cell::text);
}

/// `sm_75,86-100`: a dash stands for the kernel's architectures between two. `chosen` are indices
/// into `rows`.
std::string arch_list(RowSpan rows, std::span<const std::size_t> chosen) {
  std::string list = arch_label(rows[chosen.front()]->arch);
  for (std::size_t i = 1; i < chosen.size(); ++i) {
    if (chosen[i - 1] + 1 == chosen[i] && i + 1 < chosen.size() && chosen[i] + 1 == chosen[i + 1]) {
      list += list.ends_with('-') ? "" : "-";
    } else {
      list += formatted("{}{}", list.ends_with('-') ? "" : ",",
                        replace_all(arch_label(rows[chosen[i]]->arch), "sm_", ""));
    }
  }
  return list;
}

/// Architectures that agree share a line. Below the first, a field on which all agree is blank.
std::vector<Cells> lines_of(const Entry& entry, std::span<const Field> fields, bool with_arch) {
  std::vector<std::pair<std::vector<std::size_t>, std::vector<Cells>>> builds;
  for (std::size_t row = 0; row < entry.rows.size(); ++row) {
    std::vector<Cells> shown;
    for (const Field& field : fields) {
      shown.push_back(field.cells(*entry.rows[row]));
    }
    const auto same = std::ranges::find_if(builds, [&](const auto& build) {
      return std::ranges::equal(build.second, shown, read_alike);
    });
    (same == builds.end() ? builds.emplace_back(std::vector<std::size_t>(), std::move(shown))
                          : *same)
        .first.push_back(row);
  }
  std::vector<Cells> lines;
  for (const auto& [chosen, shown] : builds) {
    Cells& line = lines.emplace_back(Cells{{}, {with_arch ? arch_list(entry.rows, chosen) : ""}});
    for (std::size_t i = 0; i < shown.size(); ++i) {
      Cells cells = shown[i];
      const bool all_agree = std::ranges::all_of(
          builds, [&](const auto& build) { return read_alike(build.second[i], cells); });
      if (all_agree && lines.size() > 1) {
        cells = Cells(cells.size());
      } else if (!all_agree && cells.front().text.empty()) {
        cells.front().text = fields[i].nothing;
      }
      append_moving(line, std::move(cells));
    }
  }
  return lines;
}

/// A table's figures, with no names yet.
struct Body {
  Table table;
  /// Each entry's first line, and then the end.
  std::vector<std::size_t> starts{0};
  std::string left_out;
};

Body body_of(const Terminal& terminal, const Sheet& sheet, RowSpan rows,
             std::span<const Entry> entries, bool compact) {
  constexpr std::size_t wide_terminal = 120;
  const auto all_share = [&](const auto& property) {
    return std::ranges::all_of(rows, [&](const Kernel* kernel) {
      return std::invoke(property, *kernel) == std::invoke(property, *rows.front());
    });
  };
  // The size of the code differs on every architecture, and would keep them all apart.
  std::vector<Field> fields =
      fields_of(compact, rows.size() > short_table_rows || (compact && rows.front()->variant),
                terminal.width >= wide_terminal && entries.size() == rows.size());
  Body body{.table = {.columns = {{"kernel", Align::left, 0}, {"arch", Align::left}}},
            .left_out = drop_empty_fields(fields, rows)};
  const auto file_of = [&](const Kernel& kernel) {
    const std::string& member = sheet.modules[kernel.module].origin.member;
    return is_from_cache(kernel) ? ""
           : member.empty()      ? std::string(file_name(kernel.path))
                                 : member;
  };
  if (!all_share(file_of)) {
    fields.push_back({{{"file", Align::left}},
                      [&](const Kernel& kernel) { return Cells{{file_of(kernel), Ink::dim}}; }});
  }
  for (const Field& field : fields) {
    std::ranges::copy(field.columns, std::back_inserter(body.table.columns));
  }
  const bool with_arch = !all_share(&Kernel::arch);
  for (const Entry& entry : entries) {
    append_moving(body.table.rows, lines_of(entry, fields, with_arch));
    body.starts.push_back(body.table.rows.size());
  }
  return body;
}

std::vector<ShortName> names_of(const Sheet& sheet, std::span<const Entry> entries,
                                std::size_t width, RowOrder order) {
  std::vector<const Kernel*> kernels;
  std::vector<std::string_view> demangled;
  for (const Entry& entry : entries) {
    kernels.push_back(entry.rows.front());
    demangled.emplace_back(entry.rows.front()->demangled);
  }
  std::ranges::transform(sheet.omitted_kernels, std::back_inserter(demangled), &Kernel::demangled);
  const bool has_headings = order == RowOrder::grouped;
  std::vector<ShortName> names =
      shortened(demangled, width, has_headings ? Stems::in_headings : Stems::inline_with_arguments);
  names.resize(entries.size());
  const std::vector<std::string> labels = row_labels(kernels, sheet.omitted_kernels);
  for (std::size_t i = 0; i < names.size(); ++i) {
    ShortName& name = names[i];
    name.has_relatives = has_headings && (name.has_relatives || kernels[i]->variant);
    name.arguments +=
        (labels[i].empty() || (name.has_relatives && name.arguments.empty()) ? "" : " ") +
        labels[i];
  }
  return names;
}

std::string label_of(const ShortName& name) {
  return (name.has_relatives ? "  " : name.stem) + name.arguments;
}

/// Each template's entries move up to its first.
Table named(Body body, std::span<const ShortName> names) {
  std::vector<std::vector<std::size_t>> groups;
  std::map<std::string_view, std::size_t> by_stem;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::size_t group = names[i].has_relatives
                                  ? by_stem.try_emplace(names[i].stem, groups.size()).first->second
                                  : groups.size();
    (group == groups.size() ? groups.emplace_back() : groups[group]).push_back(i);
  }
  Table table{.columns = std::move(body.table.columns)};
  for (const std::vector<std::size_t>& group : groups) {
    if (const ShortName& first = names[group.front()]; first.has_relatives) {
      table.rows.push_back({{first.stem, Ink::bold}});
    }
    for (const std::size_t i : group) {
      body.table.rows[body.starts[i]].front() = {label_of(names[i]),
                                                 names[i].has_relatives ? Ink::plain : Ink::bold};
      std::ranges::move(
          std::span(body.table.rows).subspan(body.starts[i], body.starts[i + 1] - body.starts[i]),
          std::back_inserter(table.rows));
    }
  }
  return table;
}

} // namespace

std::optional<std::uint64_t> notable_limit(const Kernel& kernel, Metric metric) {
  const std::optional<std::uint64_t> limit = kernel.limits[metric];
  const std::uint64_t used = kernel.usage[metric].value_or(0);
  return limit && used != 0 && used >= divide_up(*limit, 100) ? limit : std::nullopt;
}

void write_kernel_table(Output& out, const Terminal& terminal, const Sheet& sheet, RowSpan rows,
                        RowOrder order, Legend& legend) {
  // With less room than this, long names do better on lines of their own.
  constexpr std::size_t narrowest_name = 28;
  const std::vector<Entry> entries = entries_of(rows, order);
  std::vector<ShortName> names = names_of(sheet, entries, terminal.width, order);
  std::size_t longest = 0;
  for (const ShortName& name : names) {
    longest = std::max(longest, display_width(label_of(name)));
  }
  const std::size_t needed = std::min(longest, narrowest_name);
  Body body = body_of(terminal, sheet, rows, entries, false);
  if (const std::size_t full_room = room_for_first_column(terminal, body.table);
      full_room < needed) {
    Body compact = body_of(terminal, sheet, rows, entries, true);
    if (room_for_first_column(terminal, compact.table) >= needed || full_room == 0 ||
        rows.front()->variant) {
      body = std::move(compact);
    }
  }
  if (const std::size_t room = room_for_first_column(terminal, body.table);
      room >= needed && room < longest) {
    // A name that needs its own line anyway may as well use it.
    std::vector<ShortName> shorter = names_of(sheet, entries, room, order);
    std::map<std::string, bool> fits;
    for (std::size_t i = 0; i < names.size(); ++i) {
      bool& all_fit = fits.try_emplace(names[i].stem, true).first->second;
      all_fit = all_fit && display_width(label_of(shorter[i])) <= room;
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (fits.at(names[i].stem)) {
        names[i] = std::move(shorter[i]);
      }
    }
  }
  const std::string left_out = std::move(body.left_out);
  legend.add(body.table);
  write_name_table(out, terminal, named(std::move(body), names));
  if (!left_out.empty()) {
    write_paragraph(out, terminal, 0, left_out);
  }
}

} // namespace ptxres
