#include "ptxres/render/gpu_matrix.h"

#include <algorithm>

namespace ptxres {

void write_gpus_text(Output& out, const Terminal& terminal, const Sheet& sheet) {
  constexpr std::size_t most_files = 12;
  constexpr std::size_t widest = 80;
  const std::size_t width = std::min(terminal.width, widest);
  const GpuTables tables = tables_of(sheet.matrix, most_files);
  for (const std::string& file : tables.files) {
    write_wrapped(out, width, 0, 4, file);
  }
  for (const Table& matrix : tables.matrices) {
    write_table(out << "\n", terminal, matrix);
  }
  out << (tables.legend.empty() ? "" : "\n");
  for (const std::string& line : tables.legend) {
    write_wrapped(out, width, 0, 2, line);
  }
  for (const auto& [heading, table] :
       {std::pair(stored_heading, &tables.stored), std::pair(gaps_heading, &tables.gaps)}) {
    if (!table->rows.empty()) {
      out << "\n" << painted(terminal, Ink::bold, heading) << "\n";
      write_table(out, terminal, *table);
    }
  }
}

} // namespace ptxres
