#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/finding.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ptxres {

/// What may be done with the baseline that a run was asked to write.
enum class BaselineStep : std::uint8_t { none, write, tighten };

enum class ExitCode : std::uint8_t { passed = 0, failed = 1, unanswered = 2 };

enum class Status : std::uint8_t { passed, failed, unanswered, unchecked };
inline constexpr std::array<std::string_view, 4> status_names{"passed", "failed", "unanswered",
                                                              "unchecked"};

/// How a run ended, and how many of its checks came out each way.
struct Tally {
  Status status = Status::unchecked;
  std::uint64_t within = 0;
  /// With every other error.
  std::uint64_t over = 0;
  /// With everything else that could not be answered.
  std::uint64_t open = 0;
  /// Those that would be `over` or `open`, if their rules were not allowed.
  std::uint64_t allowed = 0;
};

/// The judgement of a report, whose rows it names by index.
struct Verdict {
  /// Everything that the user is told, with its final severity. These decide the exit code.
  std::vector<Finding> findings;
  Tally tally;
  /// The report's observations that `allow` silenced. A saved report keeps them for the next run.
  std::vector<Finding> allowed;
  /// What the table of a diff shows anyway, for the formats that have no table. None is an error.
  std::vector<Finding> remarks;
  /// Against the baseline or the old side, if there is one.
  std::optional<Diff> diff;
  BaselineStep baseline_step = BaselineStep::none;
};

} // namespace ptxres
