#pragma once

#include "ptxres/model/diff.h"

#include <map>
#include <string_view>

namespace ptxres {

/// One more parameter costs nothing while the list is within this, unless a tolerance says so.
inline constexpr std::uint64_t free_param_bytes = 4096;

/// Growth that is no regression.
struct Tolerance {
  double amount = 0;
  bool is_percent = false;
};

using Tolerances = std::map<Metric, Tolerance>;

/// Reads `METRIC=N` or `METRIC=N%` into `tolerances`. Throws on anything else.
void add_tolerance(std::string_view text, Tolerances& tolerances);

/// For `diff`, two reports of one architecture each are compared even if those differ, and the
/// kernels of different libraries are kept apart.
Diff compare(const Report& before, const Report& after, const Tolerances& tolerances, bool is_diff);

} // namespace ptxres
