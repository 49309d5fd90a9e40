#pragma once

#include "ptxres/model/report.h"
#include "ptxres/policy/policy.h"
#include "ptxres/policy/selection.h"

#include <string>
#include <vector>

namespace ptxres {

/// What the user asked about, so that the report can say what is missing from it.
struct Request {
  /// As named. With none, as for a baseline, nothing can be missing.
  std::vector<std::string> inputs;
  bool searched_folder = false;
  Selection selection;
  std::string log_path;
  bool has_launches = false;
  /// Whether a kernel must have its measured half.
  bool require_ptxas = false;
  /// For lint: only kernels with PTX count, and a module of device functions is work too.
  bool needs_ptx = false;
  /// The threads to use. The result does not depend on it.
  unsigned jobs = 1;
};

/// Pairs the halves that are in different files, applies device links, works out each row's usage
/// and launch, and gives ids. Of `policy`, only the launch settings matter. It reads no file and
/// runs no tool.
Report join_evidence(std::vector<Evidence> evidence, const Request& request, const Policy& policy);

} // namespace ptxres
