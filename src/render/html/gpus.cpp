#include "ptxres/render/gpu_matrix.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

std::string html_text(std::string_view text) {
  return replace_all(replace_all(printable(text), "&", "&amp;"), "<", "&lt;");
}

void write_html_table(Output& out, const Table& table) {
  out << "<table><tr>";
  for (const Column& column : table.columns) {
    out << "<th>" << html_text(column.heading) << "</th>";
  }
  for (const std::vector<Cell>& row : table.rows) {
    out << "</tr>\n<tr>";
    for (const Cell& cell : row) {
      out << (cell.ink == Ink::green    ? "<td class=\"native\">"
              : cell.ink == Ink::yellow ? "<td class=\"jit\">"
              : cell.ink == Ink::red    ? "<td class=\"fails\">"
                                        : "<td>")
          << html_text(cell.text) << "</td>";
    }
  }
  out << "</tr></table>\n";
}

} // namespace

void write_gpus_section(Output& out, const GpuMatrix& matrix) {
  constexpr std::size_t most_files = 40;
  const GpuTables tables = tables_of(matrix, most_files);
  if (tables.matrices.empty()) {
    return;
  }
  out << "<section id=\"gpus\" aria-label=\"GPUs\"><div><h3>Which GPUs run it</h3>\n";
  for (const std::string& file : tables.files) {
    out << "<p>" << html_text(file) << "</p>\n";
  }
  for (const Table& table : tables.matrices) {
    write_html_table(out, table);
  }
  for (const std::string& line : tables.legend) {
    out << "<p class=\"legend\">" << html_text(line) << "</p>\n";
  }
  for (const auto& [heading, table] :
       {std::pair(stored_heading, &tables.stored), std::pair(gaps_heading, &tables.gaps)}) {
    if (!table->rows.empty()) {
      write_html_table(out << "</div><div><h3>" << heading << "</h3>\n", *table);
    }
  }
  out << "</div></section>\n";
}

} // namespace ptxres
