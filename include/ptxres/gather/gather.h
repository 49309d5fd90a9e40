#pragma once

#include "ptxres/input/open.h"
#include "ptxres/model/evidence.h"
#include "ptxres/policy/policy.h"
#include "ptxres/policy/selection.h"
#include "ptxres/tools/toolbox.h"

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
  /// Profiles that give the inputs' kernels their launches.
  std::vector<std::string> launch_paths;
  /// Whether to follow addresses, and the policy that gives the blocks to follow them for.
  bool infer = true;
  Policy policy;
  /// Run the lint rules, instead of ptxas.
  bool lint = false;
  /// Compile and assemble with line information.
  bool line_info = false;
  /// Only compile with it.
  bool source_lines = false;
  bool keep_artifacts = false;
  /// Whether to assemble the PTX inside binaries too, where it has no cubin.
  bool assembles_embedded = false;
  /// Whether ptxas may be run on PTX at all. nvcc still runs it on source.
  bool assembles = true;
  /// Told the units done and their total, by one thread at a time.
  std::function<void(std::size_t, std::size_t)> progress;
};

/// The evidence of `--log` and `--launches`, and then of each unit in order. Units run in parallel.
/// What goes wrong with one becomes a finding in its evidence, and the others are still read.
std::vector<Evidence> gather(const Inventory& inventory, const GatherOptions& options);

/// A nameless kernel with these measured figures, on each architecture.
Evidence described_kernel(const Figures& figures, std::span<const Arch> archs);

} // namespace ptxres
