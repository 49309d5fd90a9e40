#pragma once

#include "ptxres/render/sheet.h"
#include "ptxres/render/text/terminal.h"

#include <string>
#include <vector>

/// The answer of `ptxres gpus`, as tables that each format writes in its own way.
namespace ptxres {

struct GpuTables {
  /// One or more, each with a row for each GPU.
  std::vector<Table> matrices;
  /// With several files: which file each column's number stands for.
  std::vector<std::string> files;
  /// What the words in the matrices mean.
  std::vector<std::string> legend;
  Table stored;
  /// Each GPU that lacks a cubin, with the flag that adds one.
  Table gaps;
};

/// Each table fits 80 columns. Where there are more than `most_files`, the rest share a column.
GpuTables tables_of(const GpuMatrix& matrix, std::size_t most_files);

inline constexpr std::string_view stored_heading = "Stored code";
inline constexpr std::string_view gaps_heading = "To give a GPU native code, add its flag";

void write_gpus_text(Output& out, const Terminal& terminal, const Sheet& sheet);
void write_gpus_json(Output& out, const Sheet& sheet);
void write_gpus_markdown(Output& out, const Sheet& sheet);
/// A section of the HTML page; nothing for an empty matrix.
void write_gpus_section(Output& out, const GpuMatrix& matrix);

} // namespace ptxres
