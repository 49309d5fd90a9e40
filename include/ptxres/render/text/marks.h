#pragma once

#include "ptxres/model/kernel.h"
#include "ptxres/render/text/terminal.h"

#include <set>
#include <string>

/// Figures with the marks that their bounds call for, and the footer that explains those marks.
namespace ptxres {

/// `N+` for a lower bound, `~N` for any other that is not exact, and `-` for none.
std::string usage_text(const Kernel& kernel, Metric metric);

/// The dynamic size: `4096`, or else what is known of it, as `512+ ~8192`, `<=1024` or `?`. Empty
/// for none, and where the input cannot show whether there is any.
std::string dynamic_text(const Kernel& kernel);
/// Whether it has dynamic shared memory, or may have, and some launch's size is not known.
bool lacks_dynamic_size(const Kernel& kernel);

/// "75% @256", "<=100% @128" or "no launch".
Cell occupancy_cell(const std::optional<Launch>& launch, const Bound& occupancy,
                    bool with_block = true);
Cell occupancy_cell(const Kernel& kernel, bool with_block = true);

/// The marks that a table has used.
class Legend {
public:
  /// A cell that holds anything but figures and marks adds nothing.
  void add(std::string_view cell);
  /// All but the first column, which has the names.
  void add(const Table& table);
  /// A sentence for each mark; empty if there was none.
  [[nodiscard]] std::string text() const;

private:
  std::set<std::string_view> marks_;
};

/// Dim, wrapped and after a blank line. Nothing for an empty text.
void write_footer(Output& out, const Terminal& terminal, std::string_view text);
/// The footer of a table that stands alone.
void write_legend_of(Output& out, const Terminal& terminal, const Table& table);

} // namespace ptxres
