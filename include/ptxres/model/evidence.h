#pragma once

#include "ptxres/model/finding.h"
#include "ptxres/model/kernel.h"
#include "ptxres/model/module_info.h"
#include "ptxres/model/omission.h"
#include "ptxres/support/sequence.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ptxres {

/// Kernels, their modules, and what was noticed on the way to them. A row's `module` and an
/// observation's `row` are indices into this same value.
template <typename Row> struct Collection {
  std::vector<ModuleInfo> modules;
  std::vector<Row> kernels;
  /// Findings that hold under any policy. A verdict adds its own, and sets every severity.
  std::vector<Finding> observations;
  std::vector<Omission> omissions;
  /// The rows that `--top` left out of a saved report.
  std::uint64_t unsaved_rows = 0;
  /// The files that were read.
  std::vector<std::string> files;
  std::vector<TunerResult> tuner_results;
  /// The kernels that have no row, because the named GPUs run none of the code that was read.
  std::vector<ListedKernel> rowless;
  std::vector<StoredBytes> stored_bytes;
  /// Only until the join.
  std::vector<LinkObject> link_objects;
};

/// What one unit says. Halves that come from one compilation share a `KernelFacts` already.
using Evidence = Collection<KernelFacts>;

template <typename Row> Collection<Row> concatenated(std::vector<Collection<Row>> parts) {
  if (parts.size() == 1) {
    return std::move(parts.front());
  }
  Collection<Row> whole;
  std::size_t rows = 0;
  for (const Collection<Row>& part : parts) {
    rows += part.kernels.size();
  }
  whole.kernels.reserve(rows);
  for (Collection<Row>& part : parts) {
    for (Finding& finding : part.observations) {
      finding.row = finding.row ? std::optional(*finding.row + whole.kernels.size()) : std::nullopt;
    }

    for (Row& kernel : part.kernels) {
      kernel.module += whole.modules.size();
    }
    append_moving(whole.modules, std::move(part.modules));
    append_moving(whole.kernels, std::move(part.kernels));
    append_moving(whole.observations, std::move(part.observations));
    append_moving(whole.omissions, std::move(part.omissions));
    append_moving(whole.files, std::move(part.files));
    append_moving(whole.tuner_results, std::move(part.tuner_results));
    append_moving(whole.rowless, std::move(part.rowless));
    append_moving(whole.stored_bytes, std::move(part.stored_bytes));
    append_moving(whole.link_objects, std::move(part.link_objects));
    whole.unsaved_rows += part.unsaved_rows;
  }
  return whole;
}

/// Keeps these `rows` of `kernels`, in this order. Findings about other rows stay, without a row.
template <typename Row>
void keep_rows(std::vector<Row>& kernels, std::vector<Finding>& findings,
               std::span<const std::size_t> rows) {
  if (rows.size() == kernels.size() && std::ranges::is_sorted(rows)) {
    return;
  }
  std::vector<std::optional<std::size_t>> new_row(kernels.size());
  std::vector<Row> kept;
  kept.reserve(rows.size());
  for (const std::size_t row : rows) {
    new_row[row] = kept.size();
    kept.push_back(std::move(kernels[row]));
  }
  kernels = std::move(kept);
  for (Finding& finding : findings) {
    finding.row = finding.row ? new_row[*finding.row] : std::nullopt;
  }
}

} // namespace ptxres
