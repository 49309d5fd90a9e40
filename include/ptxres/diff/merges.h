#pragma once

#include "ptxres/model/report.h"

#include <map>
#include <optional>
#include <span>
#include <vector>

namespace ptxres {

/// Constants and globals belong to a module, so a kernel's total grows when it comes to share a
/// module with others. This tells that from real growth.
class Merges {
public:
  /// `old_rows` has each new row's old one.
  Merges(const Report& before, const Report& after,
         std::span<const std::optional<std::size_t>> old_rows);

  /// Whether this new row's module has the kernels of several old ones, and only data that they
  /// had.
  bool explain(const Kernel& kernel, Metric metric);

private:
  const Report* before_;
  const Report* after_;
  /// For each new module, the old rows of its kernels.
  std::map<std::size_t, std::vector<const Kernel*>> arrivals_;
  std::map<std::pair<std::size_t, Metric>, bool> answers_;
};

} // namespace ptxres
