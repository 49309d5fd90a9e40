#pragma once

#include "ptxres/model/diff.h"

#include <map>
#include <string_view>

namespace ptxres {

/// Growth that is no regression.
struct Tolerance {
  double amount = 0;
  bool is_percent = false;
};

using Tolerances = std::map<Metric, Tolerance>;

/// Reads `METRIC=N` or `METRIC=N%` into `tolerances`. Throws on anything else.
void add_tolerance(std::string_view text, Tolerances& tolerances);

/// With `across_archs`, two reports of one architecture each are compared even if those differ.
Diff compare(const Report& before, const Report& after, const Tolerances& tolerances,
             bool across_archs);

/// Adds to `after` what a gate makes of the diff: regressions, figures that became unknown, gains.
/// `baseline_name` names `before` in messages.
void check_regressions(const Report& before, Report& after, const Diff& diff,
                       const std::string& baseline_name);

/// Adds the findings that hold for any diff: ambiguous pairs, and a change of toolchain.
void note_comparability(const Report& before, Report& after, const Diff& diff);

} // namespace ptxres
