#pragma once

#include "ptxres/model/kernel.h"

#include <optional>

/// An old row guards each figure in the way that it records it: an exact figure with an exact one,
/// and a minimum with a minimum. So learning more about a kernel is not growth.
namespace ptxres {

/// One figure of two rows.
struct FigurePair {
  /// Nothing if the old row does not record it in a way that compares.
  std::optional<std::uint64_t> recorded;
  /// The new row's number; nothing if it has none of that kind.
  std::optional<std::uint64_t> figure;
  /// What must be within `recorded`.
  Bound now;
  /// Whether another figure already guards what this one shows, as a total's parts do.
  bool repeats = false;
};

FigurePair like_with_like(const Kernel& before, const Kernel& after, Metric metric);

} // namespace ptxres
