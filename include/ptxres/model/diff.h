#pragma once

#include "ptxres/model/report.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

struct MetricChange {
  Metric metric = Metric::shared_bytes;
  std::optional<std::uint64_t> before;
  std::optional<std::uint64_t> after;
  /// Growth in a gated metric, past any tolerance.
  bool regression = false;
  /// Whether it only repeats another change of the same kernel, as a total repeats its part.
  bool repeats = false;
  /// The variables behind it: "`tile` grew from 4096 to 5120".
  std::vector<std::string> causes;

  /// Nothing if either side is unknown.
  [[nodiscard]] std::optional<std::int64_t> delta() const;
};

struct KernelChange {
  std::size_t old_row = 0;
  std::size_t new_row = 0;
  std::vector<MetricChange> changes;
  /// How its launch has become worse: "it now needs the opt-in above 48 KiB".
  std::vector<std::string> consequences;
  /// Whether one of those would stop a program that ran before.
  bool breaks_launch = false;
};

/// A figure that the old row records, and that the new one cannot show to be within it.
struct OpenCheck {
  std::size_t new_row = 0;
  Metric metric = Metric::shared_bytes;
  Bound now;
  std::uint64_t recorded = 0;
};

/// What changed between two reports, whose rows it names by index.
struct Diff {
  /// Worst first.
  std::vector<KernelChange> changed;
  std::vector<std::size_t> added;
  std::vector<std::size_t> removed;
  std::size_t unchanged = 0;
  /// How many of the old rows' gated figures the new ones are within, and those left open.
  std::uint64_t within = 0;
  std::vector<OpenCheck> open;
  /// The gated figures that some new row has and its old one lacks.
  MetricSet unchecked;
  /// Those that neither side measured, for some kernel.
  MetricSet unguarded;
  /// One new row from each set of same-named kernels that only their sizes could pair.
  std::vector<std::size_t> ambiguous;
  /// One new row from each set of kernels that could be one renamed, but not which.
  std::vector<std::size_t> maybe_renamed;
  /// The new rows whose old ones have another name.
  std::vector<std::size_t> renamed;
  /// For each new row, its old one.
  std::vector<std::optional<std::size_t>> old_rows;
};

/// "+1024 shared: `tile` grew from 4096 to 5120 (from 4112 to 5136)".
std::string describe(const MetricChange& change);

} // namespace ptxres
