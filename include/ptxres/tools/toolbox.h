#pragma once

#include "ptxres/tools/cache.h"
#include "ptxres/tools/ptxas.h"

#include <chrono>
#include <mutex>
#include <optional>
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
  std::chrono::duration<double> time_limit = std::chrono::minutes(10);
  unsigned jobs = 1;
};

/// The tools of one run, found on first use. Threads share it.
class Toolbox {
public:
  explicit Toolbox(const ToolOptions& options)
      : options_(&options), cache_(options.use_cache ? Cache::default_folder() : "") {}

  /// Null if there is none, or none may run.
  const Ptxas* ptxas();
  /// Call once the run's tools have finished.
  void finish() { cache_.trim(); }

private:
  const ToolOptions* options_;
  Cache cache_;
  std::once_flag located_;
  std::optional<Ptxas> ptxas_;
};

} // namespace ptxres
