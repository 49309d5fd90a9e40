#include "ptxres/render/text/terminal.h"

#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace ptxres {
namespace {

/// 0 for a column that is left out.
std::vector<std::size_t> column_widths(const Table& table) {
  std::vector<std::size_t> widths(table.columns.size());
  for (const std::vector<Cell>& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], display_width(printable(row[i].text)));
    }
  }
  for (std::size_t i = 0; i < widths.size(); ++i) {
    std::size_t room = widths[i];
    for (std::size_t next = i + 1;
         next < widths.size() && table.columns[next].heading.empty() && table.columns[next].gap < 2;
         ++next) {
      room += widths[next] == 0 ? 0 : table.columns[next].gap + widths[next];
    }
    const std::size_t heading = display_width(printable(table.columns[i].heading));
    widths[i] += widths[i] != 0 && heading > room ? heading - room : 0;
  }
  return widths;
}

/// Of all but the first column.
std::size_t width_of_figures(const Table& table, const std::vector<std::size_t>& widths) {
  std::size_t total = table.columns.front().gap;
  for (std::size_t i = 1; i < widths.size(); ++i) {
    total += widths[i] == 0 ? 0 : table.columns[i].gap + widths[i];
  }
  return total;
}

/// Narrows the gaps before headed columns, from the right, while the figures alone are too wide.
void close_up(Table& table, std::size_t width) {
  const std::vector<std::size_t> widths = column_widths(table);
  for (std::size_t i = widths.size(); i-- > 1 && width_of_figures(table, widths) > width;) {
    if (Column& column = table.columns[i]; !column.heading.empty()) {
      column.gap = std::min<std::size_t>(column.gap, 1);
    }
  }
}

void write_row(Output& out, const Terminal& terminal, const Table& table,
               const std::vector<std::size_t>& widths, const std::vector<Cell>& row) {
  std::size_t written = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (widths[i] == 0) {
      continue;
    }
    start += table.columns[i].gap;
    if (const std::size_t width = display_width(printable(row[i].text)); width != 0) {
      const std::size_t at =
          start +
          (table.columns[i].align == Align::right && width < widths[i] ? widths[i] - width : 0);
      out << std::string(at - std::min(at, written), ' ')
          << painted(terminal, row[i].ink, row[i].text);
      written = std::max(at, written) + width;
    }
    start += widths[i];
  }
  out << '\n';
}

void write_headings(Output& out, const Terminal& terminal, const Table& table,
                    const std::vector<std::size_t>& widths) {
  std::vector<Cell> headings;
  headings.reserve(table.columns.size());
  for (const Column& column : table.columns) {
    headings.push_back({column.heading, Ink::dim});
  }
  if (std::ranges::any_of(headings, [](const Cell& cell) { return !cell.text.empty(); })) {
    write_row(out, terminal, table, widths, headings);
  }
}

} // namespace

std::string painted(const Terminal& terminal, Ink ink, std::string_view text) {
  constexpr std::array<std::string_view, 6> codes{"", "2", "1", "32", "33", "1;31"};
  if (!terminal.colour || ink == Ink::plain) {
    return printable(text);
  }
  return formatted("\x1B[{}m{}\x1B[0m", codes.at(static_cast<std::size_t>(ink)), printable(text));
}

void write_wrapped(Output& out, std::size_t width, std::size_t indent, std::size_t hang,
                   std::string_view text) {
  std::size_t column = 0;
  for (const std::string_view word : split(text, ' ')) {
    // Colour codes take no room: an escape, which has no width, and three characters or so.
    const std::size_t columns =
        display_width(word) -
        std::min(display_width(word),
                 3 * static_cast<std::size_t>(std::ranges::count(word, '\x1B')));
    if (column != 0 && column + 1 + columns > width) {
      out << '\n';
      column = 0;
      indent = hang;
    }
    const std::size_t spaces = column == 0 ? indent : 1;
    out << std::string(spaces, ' ') << word;
    column += spaces + columns;
  }
  out << '\n';
}

void write_paragraph(Output& out, const Terminal& terminal, std::size_t indent,
                     std::string_view text) {
  constexpr std::size_t widest_prose = 110;
  write_wrapped(out, terminal.wraps ? std::min(terminal.width, widest_prose) : std::string::npos,
                indent, indent, printable(text));
}

std::string figure_text(std::optional<std::uint64_t> value) {
  return value ? std::to_string(*value) : "-";
}

std::string percent_text(double fraction) {
  const double percent = fraction * 100;
  if (percent > 0 && percent < 1) {
    return "<1%";
  }
  const double rounded = std::round(percent);
  return formatted("{:.0f}%", rounded == 100 && percent != 100
                                  ? rounded + std::copysign(1.0, percent - 100)
                                  : rounded);
}

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  return percent_text(whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole));
}

std::size_t room_for_first_column(const Terminal& terminal, const Table& table) {
  return terminal.width - std::min(terminal.width, width_of_figures(table, column_widths(table)));
}

void write_table(Output& out, const Terminal& terminal, const Table& table) {
  const std::vector<std::size_t> widths = column_widths(table);
  write_headings(out, terminal, table, widths);
  std::size_t last_start = table.columns.back().gap;
  for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
    last_start += widths[i] == 0 ? 0 : table.columns[i].gap + widths[i];
  }
  for (std::vector<Cell> row : table.rows) {
    const bool overflows = terminal.wraps && row.size() == widths.size() &&
                           table.columns.back().align == Align::left && !row.back().text.empty() &&
                           last_start + display_width(printable(row.back().text)) > terminal.width;
    const Cell below = overflows ? std::exchange(row.back(), {}) : Cell();
    write_row(out, terminal, table, widths, row);
    if (overflows) {
      write_name(out, terminal, {"    " + below.text, below.ink});
    }
  }
}

void write_name(Output& out, const Terminal& terminal, const Cell& name) {
  const std::size_t indent = std::min(name.text.find_first_not_of(' '), name.text.size());
  Output wrapped;
  write_wrapped(wrapped, terminal.wraps ? terminal.width : std::string::npos, indent, indent + 2,
                printable(name.text));
  const std::string lines = wrapped.text();
  for (const std::string_view line : split(lines, '\n')) {
    out << painted(terminal, name.ink, line) << '\n';
  }
}

void write_name_table(Output& out, const Terminal& terminal, Table table) {
  close_up(table, terminal.width);
  const std::size_t room = room_for_first_column(terminal, table);
  std::vector<Cell> above(table.rows.size());
  for (std::size_t i = 0; i < above.size(); ++i) {
    if (std::vector<Cell>& row = table.rows[i];
        row.size() == 1 || display_width(printable(row.front().text)) > room) {
      std::swap(above[i], row.front());
    }
  }
  std::vector<std::size_t> widths = column_widths(table);
  widths.front() = std::min(widths.front(), room);
  write_headings(out, terminal, table, widths);
  for (std::size_t i = 0; i < above.size(); ++i) {
    if (!above[i].text.empty()) {
      write_name(out, terminal, above[i]);
    }
    if (table.rows[i].size() > 1) {
      write_row(out, terminal, table, widths, table.rows[i]);
    }
  }
}

} // namespace ptxres
