#pragma once

#include "ptxres/diff/compare.h"
#include "ptxres/model/report.h"
#include "ptxres/model/verdict.h"
#include "ptxres/policy/policy.h"
#include "ptxres/policy/selection.h"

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
  /// `lint`, whose own findings are the answer.
  linted,
  /// `gpus` as a gate: does each GPU run each kernel?
  runs,
  /// `tune` and `sass`, which check nothing.
  other,
};

/// The baseline, or the old side of a diff.
struct Reference {
  Report report;
  std::string name;
  Tolerances tolerances;
  bool is_baseline = false;
};

struct Criteria {
  Question question = Question::fits;
  Policy policy;
  Selection selection;
  std::optional<Reference> reference;
  /// The baseline to write, if any, and whether that is the file of `reference`.
  std::string new_baseline;
  bool rewrites_reference = false;
};

/// The one place where a run passes or fails. `more` are findings of the command's own work.
Verdict judge(const Report& report, const Criteria& criteria, std::vector<Finding> more = {});

/// The same verdict with one more error, which arose after the judging.
Verdict with_failure(Verdict verdict, Finding failure);

ExitCode exit_code_of(Status status);

/// Whether a check or a baseline needs a figure or a warning that only ptxas gives.
bool needs_ptxas(const Criteria& criteria);

} // namespace ptxres
