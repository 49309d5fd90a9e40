#pragma once

#include "ptxres/logs/log.h"
#include "ptxres/model/measurement.h"
#include "ptxres/support/buffer.h"
#include "ptxres/support/platform/process.h"
#include "ptxres/tools/cache.h"
#include "ptxres/tools/locate.h"

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ptxres {

enum class AssemblyResult : std::uint8_t {
  assembled,
  /// The PTX is wrong, or over a limit. The log's findings say how, and figures may still be there.
  rejected,
  /// This ptxas is too old or too new for the file or the architecture.
  unsupported,
  /// It crashed, hung, or failed for a reason that is not the PTX.
  failed,
};

/// One run of `ptxas -v`.
struct Assembly {
  AssemblyResult outcome = AssemblyResult::failed;
  /// For `unsupported` and `failed`.
  std::string reason;
  /// Its kernels include the figures that only the cubin shows.
  Log log;
  Buffer cubin;
  bool timed_out = false;
};

/// What ptxas is asked to do.
struct Job {
  Buffer text;
  Arch arch;
  std::vector<std::string> options;
  /// The kernels to assemble; empty for all.
  std::vector<std::string> entries;
};

/// Judges a finished run. Findings are placed in `name`, the PTX as its user knows it.
Assembly read_assembly(const Completion& run, Buffer cubin, const std::string& name);

/// PTX that ptxas accepts whatever the comments hold: ASCII, without NULs, with the same lines.
std::string cleaned_for_ptxas(std::string_view text);

/// One ptxas program. Threads may share it.
class Ptxas {
public:
  Ptxas(Tool tool, std::chrono::duration<double> time_limit, Cache& cache);

  /// Empty if the program does not say.
  [[nodiscard]] const std::string& version() const { return version_; }

  /// From the cache, or else by running it. `name` is the PTX's, for findings.
  [[nodiscard]] Assembly assemble(const Job& job, const std::string& name) const;

  [[nodiscard]] Cache& cache() const { return *cache_; }
  [[nodiscard]] std::string key_of(const Job& job) const;
  [[nodiscard]] std::optional<Assembly> recall(const std::string& key,
                                               const std::string& name) const;

private:
  Tool tool_;
  std::chrono::duration<double> time_limit_;
  Cache* cache_;
  /// Its path, size and time.
  std::string identity_;
  std::string version_;
};

} // namespace ptxres
