#pragma once

#include "ptxres/model/bound.h"
#include "ptxres/model/launch_record.h"
#include "ptxres/model/ledger.h"
#include "ptxres/model/measurement.h"
#include "ptxres/model/stored.h"
#include "ptxres/model/variant.h"
#include "ptxres/target/gpu.h"
#include "ptxres/target/occupancy.h"

#include <cstdint>
#include <map>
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
  /// The bounds of the figures that are not exactly what `usage` says. `bound_of` reads both.
  std::map<Metric, Bound> ranges;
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

  bool operator==(const LaunchSettings&) const = default;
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
  /// Whether it may also be launched in ways that `launches` lacks.
  bool has_other_launches = false;
  /// Set if it is in a host file whose code was read, or could not be.
  std::optional<HostLaunches> host;
  /// The GPUs that were named, and would run this code.
  std::vector<Gpu> gpus;
  /// Its code for every architecture, and not only this row's.
  StoredCode stored;
  /// Set for an autotuner's candidate. Until the join, any kernel of a Triton cache could be one.
  std::optional<Variant> variant;
  /// Only a saved report gives these two. A baseline has nothing else to go by.
  KernelId id;
  std::shared_ptr<const Assessment> saved;
};

/// One row of a report.
struct Kernel : KernelFacts, Assessment {
  /// Its worst launch, where each figure is the least that it can be.
  std::optional<Launch> launch;
  /// Of its worst launch, in parts of `full_occupancy`.
  Bound occupancy;
};

inline constexpr std::uint64_t full_occupancy = 1'000'000'000;
/// Between a fraction and parts of `full_occupancy`.
std::uint64_t occupancy_parts(double fraction);
double occupancy_fraction(std::uint64_t parts);

/// What is known of a figure. Checks read nothing else.
Bound bound_of(const Assessment& kernel, Metric metric);
/// The one number that stands for the bound in a table or a baseline, if any does.
std::optional<std::uint64_t> figure_of(const Assessment& kernel, Metric metric);

/// Whether `usage` has a real figure that the true one can exceed.
bool can_exceed_usage(const Assessment& kernel, Metric metric);

std::optional<std::uint64_t> predicted_figure(const KernelFacts& kernel, Metric metric);
std::optional<std::uint64_t> measured_figure(const KernelFacts& kernel, Metric metric);
/// Whether it was measured before the device link.
bool is_provisional(const KernelFacts& kernel);
/// A baseline's rows have neither half.
bool is_from_baseline(const KernelFacts& kernel);
std::uint64_t largest_callee_frame(const Measurement& measured);
bool allocates_tensor_memory(const KernelFacts& kernel);
/// Only with `setmaxnreg`: one for each warpgroup, or none if they are unknown.
std::optional<std::vector<RegisterShare>> register_shares_of(const KernelFacts& kernel);
/// Null if its addresses were not followed.
const Inference* inference_of(const KernelFacts& kernel);

/// Each way in which it is launched: one for each of its records, in their order, and then its
/// settings alone if those are not all. A given block replaces a recorded one, but a given size can
/// only raise a recorded one.
std::vector<LaunchSettings> launches_of(const KernelFacts& kernel);
/// A profile answers what host code leaves open. So this is the record itself, or for a site that
/// lacks its block or its size, a copy that has those of a profiled launch.
LaunchRecord completed(const LaunchRecord& record, const KernelFacts& kernel);
/// Whether a profiler saw it run.
bool has_run(const KernelFacts& kernel);

/// Whether it is from Triton's cache, where each kernel has a folder of its own.
bool is_from_cache(const KernelFacts& kernel);
/// The same for the candidates of one run of an autotuner.
std::string contest_of(const KernelFacts& kernel);

/// "sm_80", or "unknown" for a log that names none.
std::string arch_label(const std::optional<Arch>& arch);

} // namespace ptxres
