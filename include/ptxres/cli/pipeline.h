#pragma once

#include "ptxres/check/judge.h"
#include "ptxres/cli/options.h"
#include "ptxres/input/open.h"

#include <span>
#include <string>
#include <vector>

/// The stages that every command starts with, in their one order.
namespace ptxres {

struct Case {
  Report report;
  Criteria criteria;
  /// A budget file that cannot be read does not cost the report.
  std::vector<Finding> findings;
};

/// Opens, gathers and joins the inputs, and the baseline or the old side. Throws if an output would
/// replace a file that was read.
Case read_case(const Options& options, Question question);

/// The case as it is shown, with the findings of the command's own work.
Sheet judged(Case read, std::vector<Finding> more = {});

/// A saved report or baseline, with the rows that are selected.
Report read_baseline(const std::string& path, const Selection& selection);

} // namespace ptxres
