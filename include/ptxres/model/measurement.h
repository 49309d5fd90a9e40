#pragma once

#include "ptxres/model/ledger.h"
#include "ptxres/model/metric.h"
#include "ptxres/target/occupancy.h"

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// The measured half of a report, which comes from the toolchain's output alone.
namespace ptxres {

enum class Source : std::uint8_t { ptxas, log, nvlink, cubin, profile };
inline constexpr std::array<std::string_view, 5> source_names{"ptxas", "log", "nvlink", "cubin",
                                                              "profile"};

struct Measurement {
  Source source = Source::ptxas;
  /// Spills here are the kernel's own, without those of `callees`.
  Figures figures;
  /// Whether the device link is still to come, and can raise the figures.
  bool provisional = false;
  /// What that link will make of the figures that no other file can change.
  Figures after_link;
  /// The shared bytes that a listing may have taken for the driver's, though they are the kernel's.
  std::uint64_t uncounted_shared_bytes = 0;
  /// Whether the toolchain said that the stack has no bound.
  bool unbounded_stack = false;
  /// Whether callees may spill more than `callees` shows.
  bool callee_spills_unknown = false;
  /// Whether it is from a file that only a name ties to the PTX, so that it can be of another
  /// build.
  bool paired_by_name = false;
  /// Only a cubin shows this. It can rule dynamic shared memory out, but never prove it.
  std::optional<bool> may_use_dynamic;
  /// From the cubin: whether it has `tcgen05.alloc`, and whether ptxas kept a `setmaxnreg`.
  bool allocates_tensor_memory = false;
  std::optional<bool> reallocates_registers;
  /// The limit on static shared memory that the toolchain refused the kernel for.
  std::optional<std::uint64_t> shared_limit;
  /// The size of each constant bank.
  std::map<unsigned, std::uint64_t> banks;
  /// The `lmem` that stands in for the frame where there is no ABI.
  std::optional<std::uint64_t> lmem_bytes;
  /// The two numbers of an old `A+B bytes smem`.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> smem_terms;
  std::vector<Callee> callees;
};

/// A kernel as a log or a cubin describes it.
struct MeasuredKernel {
  std::string name;
  std::optional<Arch> arch;
  Measurement measurement;
  LaunchBounds bounds;
  /// Whether it is known to have internal linkage.
  bool internal = false;
  /// Whether device code holds its address, and so may launch it.
  bool launched_by_device = false;
  /// Kernels from one run of a tool share this number.
  std::size_t module = 0;
};

struct Toolchain {
  std::string tool;
  std::string version;
  std::string options;

  auto operator<=>(const Toolchain&) const = default;
};

} // namespace ptxres
