#pragma once

#include "ptxres/model/variant.h"
#include "ptxres/target/occupancy.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// How a kernel was launched, by a profiler's account, or will be, by its compiler's.
namespace ptxres {

enum class Recorder : std::uint8_t { ncu, pytorch, jax, host, triton, xla, mosaic, warp };
inline constexpr std::array<std::string_view, 8> recorder_names{
    "ncu", "pytorch", "jax", "host", "triton", "xla", "mosaic", "warp"};

/// Whether it says how the kernel will be launched, and not how it once was.
constexpr bool is_compiler(Recorder source) { return source >= Recorder::triton; }

/// The call in host code that makes a launch.
struct LaunchSite {
  /// Demangled; empty if the file is stripped.
  std::string function;
  std::uint64_t address = 0;
};

/// Why a kernel may have launches beside its sites. Where several hold, the last is given.
enum class LaunchGap : std::uint8_t {
  none,
  no_site,
  code_not_followed,
  address_escapes,
  exported,
  device,
  other_machine
};
inline constexpr auto launch_gap_names =
    std::to_array<std::string_view>({"none", "no_site", "code_not_followed", "address_escapes",
                                     "exported", "device", "other_machine"});

/// What host code shows of a kernel, beside its sites.
struct HostLaunches {
  LaunchGap gap = LaunchGap::no_site;
  /// The largest dynamic size that it opts in to: 0 if it never does, and nothing if unknown.
  std::optional<std::uint64_t> opt_in_bytes;
  /// False only if every launch follows an opt-in, which replaces the default 48 KiB.
  bool default_limit_may_apply = true;
};

/// The launches of one kernel with one configuration.
struct LaunchRecord {
  Recorder source = Recorder::ncu;
  std::optional<Block> block;
  std::optional<std::uint64_t> dynamic_shared_bytes;
  /// Static plus dynamic, from a recorder that does not tell them apart.
  std::optional<std::uint64_t> total_shared_bytes;
  /// How far the real size can be from the one here, either way, because the recorder rounded it.
  std::uint64_t rounding_bytes = 0;
  /// Whether the dynamic size is a total less the static size of what seems to be another build.
  bool is_of_other_build = false;
  /// The blocks in a cluster, if it is known to have clusters.
  std::optional<std::uint64_t> cluster;
  std::optional<std::uint64_t> tensor_memory_columns;
  /// Only a profiler has these two.
  std::optional<std::uint64_t> count;
  std::optional<double> seconds;
  /// Only host code has this.
  std::optional<LaunchSite> site;
};

/// A record, with what its file says of the kernel.
struct Recording {
  /// As the recorder spells it. Empty for every kernel of the module that it lies beside.
  std::string kernel;
  /// The GPU's.
  std::optional<Arch> arch;
  std::optional<std::uint64_t> registers;
  std::optional<std::uint64_t> static_shared_bytes;
  /// As `rounding_bytes`, for the static size.
  std::uint64_t static_rounding_bytes = 0;
  LaunchRecord launch;
  /// Those of Triton's options that an autotuner can vary.
  Settings settings;
};

std::optional<std::uint64_t> largest_dynamic(std::span<const LaunchRecord> records);

/// Nothing if none of them was timed.
std::optional<double> total_seconds(std::span<const LaunchRecord> records);

} // namespace ptxres
