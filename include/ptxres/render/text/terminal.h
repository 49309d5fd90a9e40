#pragma once

#include "ptxres/support/io/output.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The pieces that all text output is made of. Whatever passes through them is made printable.
namespace ptxres {

struct Terminal {
  std::size_t width = 120;
  bool colour = false;
  bool unicode = false;
  /// Whether messages are wrapped. In a pipe they stay on one line, for grep.
  bool wraps = false;
  /// Whether a person watches it, rather than a program.
  bool is_screen = false;
};

enum class Ink : std::uint8_t { plain, dim, bold, green, yellow, red };

std::string painted(const Terminal& terminal, Ink ink, std::string_view text);

/// Wraps prose at spaces. The first line starts with `indent` spaces, and the rest with `hang`.
void write_wrapped(Output& out, std::size_t width, std::size_t indent, std::size_t hang,
                   std::string_view text);
/// Prose, at a width that is comfortable to read.
void write_paragraph(Output& out, const Terminal& terminal, std::size_t indent,
                     std::string_view text);

/// The number, or `-`.
std::string figure_text(std::optional<std::uint64_t> value);
/// A fraction as a percentage that is 0% or 100% only when exactly so.
std::string percent_text(double fraction);
std::string share_text(std::uint64_t part, std::uint64_t whole);

enum class Align : std::uint8_t { left, right };

struct Cell {
  std::string text;
  Ink ink = Ink::plain;
};

struct Column {
  std::string heading;
  Align align = Align::right;
  /// The spaces before it.
  std::size_t gap = 2;
};

/// Columns that are empty in every row are left out. A heading may run on over headless
/// columns that follow it closely.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

/// The columns of the terminal that the rest of the table leaves to its first.
std::size_t room_for_first_column(const Terminal& terminal, const Table& table);

/// On a narrow screen, text at the end of a row goes below it.
void write_table(Output& out, const Terminal& terminal, const Table& table);
/// For a table that starts with names. One that does not fit beside its figures stands above them,
/// as does a row of one cell, which is a heading.
void write_name_table(Output& out, const Terminal& terminal, Table table);
/// On a line of its own; on a narrow screen, on several, divided between its words.
void write_name(Output& out, const Terminal& terminal, const Cell& name);

} // namespace ptxres
