#include "ptxres/render/text/marks.h"

#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

constexpr auto mark_meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"+", "N+ is at least N."},
    {"<=", "<=N is at most N."},
    {"~", "~N is an estimate."},
    {"?", "? is a size or a block that is not known."},
    {"-", "- is a figure that the input does not give."},
    {"@", "@N is the threads in a block."},
});

} // namespace

std::string usage_text(const Kernel& kernel, Metric metric) {
  const Bound bound = bound_of(kernel, metric);
  const std::optional<std::uint64_t> figure = figure_of(kernel, metric);
  return !figure || bound.is_exact() ? figure_text(figure)
         : bound.is_lower_bound()    ? formatted("{}+", *figure)
                                     : formatted("~{}", *figure);
}

bool lacks_dynamic_size(const Kernel& kernel) {
  return bound_of(kernel, Metric::dynamic_shared_bytes).reason == Reason::dynamic_size;
}

std::string dynamic_text(const Kernel& kernel) {
  const Bound dynamic = bound_of(kernel, Metric::dynamic_shared_bytes);
  if (!lacks_dynamic_size(kernel)) {
    return figure_of(kernel, Metric::dynamic_shared_bytes) > 0
               ? usage_text(kernel, Metric::dynamic_shared_bytes)
               : "";
  }
  const std::string rest = dynamic.most                     ? formatted("<={}", *dynamic.most)
                           : !dynamic.likely                ? "?"
                           : dynamic.likely > dynamic.least ? '~' + figure_text(dynamic.likely)
                                                            : "";
  return dynamic.least == 0 ? (rest.empty() ? "?" : rest)
                            : formatted("{}+{}{}", dynamic.least, rest.empty() ? "" : " ", rest);
}

Cell occupancy_cell(const std::optional<Launch>& launch, const Bound& occupancy, bool with_block) {
  if (!launch) {
    return {"-"};
  }
  if (!launch->launches()) {
    return {launch->hangs ? "hangs" : "no launch", Ink::red};
  }
  return {formatted("{}{}{}", occupancy.is_exact() ? "" : "<=", percent_text(launch->occupancy),
                    with_block ? formatted(" @{}", launch->block) : "")};
}

Cell occupancy_cell(const Kernel& kernel, bool with_block) {
  return occupancy_cell(kernel.launch, kernel.occupancy, with_block);
}

void Legend::add(std::string_view cell) {
  if (cell.find_first_not_of("0123456789%/*+<=~?-@ ") != std::string_view::npos) {
    return;
  }
  for (const auto& [mark, meaning] : mark_meanings) {
    if (contains(cell, mark)) {
      marks_.insert(mark);
    }
  }
}

void Legend::add(const Table& table) {
  for (const std::vector<Cell>& row : table.rows) {
    for (std::size_t column = 1; column < row.size(); ++column) {
      add(row[column].text);
    }
  }
}

std::string Legend::text() const {
  std::vector<std::string> sentences;
  for (const auto& [mark, meaning] : mark_meanings) {
    if (marks_.contains(mark)) {
      sentences.emplace_back(meaning);
    }
  }
  return join(sentences, " ");
}

void write_footer(Output& out, const Terminal& terminal, std::string_view text) {
  if (trim(text).empty()) {
    return;
  }
  Output wrapped;
  write_wrapped(wrapped, terminal.width, 0, 0, text);
  out << '\n';
  const std::string lines = wrapped.text();
  for (const std::string_view line : split(lines, '\n')) {
    out << painted(terminal, Ink::dim, line) << '\n';
  }
}

void write_legend_of(Output& out, const Terminal& terminal, const Table& table) {
  Legend legend;
  legend.add(table);
  write_footer(out, terminal, legend.text());
}

} // namespace ptxres
