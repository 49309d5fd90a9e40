#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/policy/selection.h"

#include <string_view>

namespace ptxres {

struct Rewrite {
  /// The baseline's rows that the run selected, which `diff` refers to, and then all of them.
  const Report* selected;
  const Report* whole;
  const Diff* diff;
  const Selection* selection;
};

/// The baseline with this run's gains and new kernels, and with no limit raised. A row goes only if
/// the run omitted nothing, read its file for its architecture, and would have selected it.
Report tightened(const Report& run, const Rewrite& rewrite);

/// The run, with the rows of the old baseline that `--kernel` did not select.
Report with_unselected(Report run, const Report& baseline, const Selection& selection);

} // namespace ptxres
