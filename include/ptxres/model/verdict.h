#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/finding.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ptxres {

/// What may be done with the baseline that a run was asked to write.
enum class BaselineStep : std::uint8_t { none, write, tighten };

/// The judgement of a report, whose rows it names by index.
struct Verdict {
  /// Everything that the user is told, with its final severity. These decide the exit code.
  std::vector<Finding> findings;
  /// What the table of a diff shows anyway, for the formats that have no table. None is an error.
  std::vector<Finding> remarks;
  /// Against the baseline or the old side, if there is one.
  std::optional<Diff> diff;
  BaselineStep baseline_step = BaselineStep::none;
};

} // namespace ptxres
