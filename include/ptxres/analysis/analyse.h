#pragma once

#include "ptxres/model/report.h"
#include "ptxres/support/buffer.h"

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace ptxres {

/// Which programs may run, and how.
struct ToolOptions {
  /// `--static`: start none.
  bool forbidden = false;
  bool require_ptxas = false;
  bool use_cache = true;
  std::string ptxas;
  std::string nvcc;
  std::string nvdisasm;
  std::vector<std::string> ptxas_options;
  std::vector<std::string> nvcc_flags;
  std::chrono::duration<double> time_limit = std::chrono::minutes(10);
  unsigned jobs = 1;
};

struct AnalysisOptions {
  ToolOptions tools;
  std::vector<Arch> archs;
  std::vector<std::string> kernel_globs;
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

/// What a module was made from, for the commands that go on to work with it.
struct Artifact {
  /// Empty where there is none.
  Buffer ptx;
  Buffer cubin;
  std::string ptx_name;
  std::vector<std::string> ptxas_options;
};

struct Analysis {
  Report report;
  /// One for each module, with `keep_artifacts`.
  std::vector<Artifact> artifacts;
};

/// Reads every input, in parallel, into one report in input order. What goes wrong with an input
/// becomes a finding, and the others are still read. The report has no verdicts yet.
Analysis analyse(std::span<const std::string> inputs, const AnalysisOptions& options);

/// A saved report or baseline, with the rows that `options` select. Throws if it is anything else.
Report read_baseline(const std::string& path, const AnalysisOptions& options);

} // namespace ptxres
