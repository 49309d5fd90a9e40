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

} // namespace ptxres
