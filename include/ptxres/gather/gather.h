#pragma once

#include "ptxres/input/open.h"
#include "ptxres/model/evidence.h"
#include "ptxres/model/selection.h"
#include "ptxres/toolchain/toolbox.h"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace ptxres {

struct GatherOptions {
  ToolOptions tools;
  Selection selection;
  /// A saved log that gives the PTX inputs their measured figures.
  std::string log_path;
  /// Run the lint rules, instead of ptxas.
  bool lint = false;
  /// Compile and assemble with line information.
  bool line_info = false;
  bool keep_artifacts = false;
  /// Told the units done and their total, by one thread at a time.
  std::function<void(std::size_t, std::size_t)> progress;
};

/// The evidence of `--log`, and then of each unit in order. Units run in parallel. What goes wrong
/// with one becomes a finding in its evidence, and the others are still read.
std::vector<Evidence> gather(const Inventory& inventory, const GatherOptions& options);

/// A nameless kernel with these measured figures, on each architecture.
Evidence described_kernel(const Figures& figures, std::span<const Arch> archs);

} // namespace ptxres
