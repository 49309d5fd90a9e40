#pragma once

#include "ptxres/check/compare.h"
#include "ptxres/model/policy.h"
#include "ptxres/model/report.h"
#include "ptxres/model/verdict.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

enum class Question : std::uint8_t {
  /// The report, `explain` and `occupancy`: is each kernel within the hardware's limits, its
  /// budgets and the baseline?
  fits,
  /// `diff`: what changed? It only informs, unless a rule is denied.
  changed,
  /// `diff --fail-on-regression`.
  regressed,
  /// `lint`, `tune` and `sass`, whose own findings are the answer.
  other,
};

/// The baseline, or the old side of a diff.
struct Reference {
  Report report;
  std::string name;
  Tolerances tolerances;
};

struct Criteria {
  Question question = Question::fits;
  Policy policy;
  std::optional<Reference> reference;
  /// The baseline to write, if any, and whether that is the file of `reference`.
  std::string new_baseline;
  bool rewrites_reference = false;
};

/// The one place where a run passes or fails. `more` are findings of the command's own work.
Verdict judge(const Report& report, const Criteria& criteria, std::vector<Finding> more = {});

} // namespace ptxres
