#include "ptxres/render/text/text.h"

#include "ptxres/render/row_names.h"

#include <algorithm>
#include <vector>

namespace ptxres {

void write_groups_text(Output& out, const Terminal& terminal, std::span<const Group> groups) {
  constexpr std::size_t narrowest_name = 14;
  Table table{.columns = {{"template or kernel", Align::left, 0},
                          {"code"},
                          {"kernels"},
                          {"rows"},
                          {"copies"},
                          {"regs"},
                          {"shared"},
                          {"spills"}}};
  std::vector<std::string_view> full_names;
  for (const Group& group : groups) {
    full_names.push_back(group.name);
    table.rows.push_back({{},
                          {figure_text(group.usage[Metric::code_bytes])},
                          {figure_text(group.instantiations)},
                          {figure_text(group.rows)},
                          {figure_text(group.copies)},
                          {figure_text(group.usage[Metric::registers])},
                          {figure_text(group.usage[Metric::shared_bytes])},
                          {figure_text(group.usage[Metric::spill_store_bytes])}});
  }
  const std::vector<std::string> names =
      short_names(full_names, std::max(narrowest_name, room_for_first_column(terminal, table)));
  for (std::size_t i = 0; i < names.size(); ++i) {
    table.rows[i].front() = {names[i], Ink::bold};
  }
  Legend legend;
  legend.add(table);
  write_name_table(out, terminal, table);
  write_footer(out, terminal,
               "Code is the total bytes of all rows: every instantiation, for every architecture. "
               "Copies repeat a kernel for the same architecture. Other figures are the largest. " +
                   legend.text());
}

} // namespace ptxres
