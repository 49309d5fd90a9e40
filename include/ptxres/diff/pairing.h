#pragma once

#include "ptxres/model/report.h"

#include <optional>
#include <vector>

namespace ptxres {

struct Pairing {
  /// For each new row, its old one.
  std::vector<std::optional<std::size_t>> old_row;
  /// One new row from each set of same-named kernels that nothing but their figures told apart.
  std::vector<std::size_t> ambiguous;
  /// One new row from each family that has no one clear candidate, and so stays unpaired.
  std::vector<std::size_t> maybe_renamed;
  /// The new rows that were paired by their lineage.
  std::vector<std::size_t> renamed;
};

struct PairingRules {
  /// Whether rows pair whatever their architectures.
  bool across_archs = false;
  /// Whether, among several shared libraries, a kernel pairs only within its own.
  bool within_libraries = false;
};

/// Pairs rows by architecture and stable name, and same-named rows by their files. Then pairs each
/// row that is left with its one clear predecessor, if it has one.
Pairing pair_rows(const Report& before, const Report& after, PairingRules rules);

} // namespace ptxres
