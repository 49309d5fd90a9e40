#pragma once

#include "ptxres/model/report.h"

#include <optional>

namespace ptxres {

/// How the rows are shown. Checks see every row, whatever is chosen here.
struct Arrangement {
  /// Largest first, unknown last.
  std::optional<Metric> sort;
  bool sort_by_occupancy = false;
  std::optional<std::size_t> top;
  /// Total the rows by template. `sort` and `top` then apply to the groups.
  bool group = false;
};

void arrange(Report& report, const Arrangement& arrangement);

} // namespace ptxres
