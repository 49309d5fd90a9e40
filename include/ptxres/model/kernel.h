#pragma once

#include "ptxres/model/launch_record.h"
#include "ptxres/model/ledger.h"
#include "ptxres/model/measurement.h"
#include "ptxres/model/variant.h"
#include "ptxres/target/gpu.h"
#include "ptxres/target/occupancy.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

/// Names a row across checkouts, builds and architecture lists.
struct KernelId {
  /// Of its stable name.
  std::string hash;
  /// The stem of its file, where the hash is not enough.
  std::optional<std::string> unit;
  /// Its number among the rows that have both the same.
  std::uint64_t ordinal = 1;
};

/// `HASH[@UNIT][#ORDINAL]`.
std::string to_string(const KernelId& id);

/// A gap between predicted and measured.
struct Difference {
  Metric metric = Metric::shared_bytes;
  /// Measured less predicted.
  std::int64_t delta = 0;
  /// Empty if no known rule explains it.
  std::string cause;
  std::string message;
};

/// How output spells an empty cause.
inline constexpr std::string_view unexplained = "unexplained";

/// What follows from a kernel's two halves.
struct Assessment {
  /// Measured where known, else predicted.
  Figures usage;
  /// The figures of `usage` that the real ones can exceed.
  MetricSet lower_bounds;
  /// The hardware limits that apply.
  Figures limits;
  std::vector<Difference> differences;
};

/// What the host chooses when it launches a kernel.
struct LaunchSettings {
  std::optional<Block> block;
  std::optional<std::uint64_t> dynamic_shared_bytes;
  std::optional<std::uint64_t> cluster;
  /// A percentage.
  std::optional<std::uint64_t> carveout;
};

/// What one input says of one kernel, for one architecture.
struct KernelFacts {
  std::string name;
  std::string demangled;
  std::string path;
  std::size_t module = 0;
  std::optional<Arch> arch;
  /// The PTX's own `.target`.
  std::optional<Arch> target;
  /// Whether it is known to have internal linkage, so that other files may reuse its name.
  bool internal = false;
  /// Its definition: in the CUDA source where that is known, else in the PTX.
  Location location;
  LaunchBounds bounds;
  std::optional<Ledger> predicted;
  std::optional<Measurement> measured;
  /// Those that the PTX shows; in a row, then any more that the toolchain names.
  std::vector<Callee> callees;
  /// Those that a saved report was given; in a row, those that the options replace them with.
  LaunchSettings settings;
  std::vector<LaunchRecord> launches;
  /// The GPUs that were named, and would run this code.
  std::vector<Gpu> gpus;
  /// Set for an autotuner's candidate. Until the join, any kernel of a Triton cache could be one.
  std::optional<Variant> variant;
  /// Only a saved report gives these two. A baseline has nothing else to go by.
  KernelId id;
  std::shared_ptr<const Assessment> saved;
};

/// One row of a report.
struct Kernel : KernelFacts, Assessment {
  std::optional<Launch> launch;
};

std::optional<std::uint64_t> predicted_figure(const KernelFacts& kernel, Metric metric);
std::optional<std::uint64_t> measured_figure(const KernelFacts& kernel, Metric metric);
bool is_provisional(const KernelFacts& kernel);
std::uint64_t largest_callee_frame(const Measurement& measured);
/// Whether `usage` holds only an estimate of the metric.
bool is_estimated(const Kernel& kernel, Metric metric);

/// Whether the halves disagree on a figure that is predicted exactly, with no known cause.
bool is_mismatch(const Kernel& kernel, const Difference& difference);
/// The figure that a gate goes by: that of `usage`, or the exact prediction if the halves disagree
/// and it is the worse. Before the device link, a stack is at least the frame of each callee.
std::optional<std::uint64_t> gated_figure(const Kernel& kernel, Metric metric);

/// Each way in which it is launched: its records, or else its settings alone. A given block
/// replaces a recorded one, but a given size can only raise a recorded one.
std::vector<LaunchSettings> launches_of(const KernelFacts& kernel);
/// Whether a profiler saw it run.
bool has_run(const KernelFacts& kernel);

/// Whether it is from Triton's cache, where each kernel has a folder of its own.
bool is_from_cache(const KernelFacts& kernel);
/// The same for the candidates of one run of an autotuner.
std::string contest_of(const KernelFacts& kernel);

/// "sm_80", or "unknown" for a log that names none.
std::string arch_label(const std::optional<Arch>& arch);

} // namespace ptxres
