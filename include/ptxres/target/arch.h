#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ptxres {

/// A target such as `sm_90a`: its number, and `a` (this chip only), `f` (its family) or 0.
struct Arch {
  unsigned number = 0;
  char suffix = 0;

  bool operator==(const Arch&) const = default;
};

/// `sm_90a`, `compute_80`, `80`, `8.0` or a GPU's name, in any case.
std::optional<Arch> parse_arch(std::string_view text);
/// The same, for what a user typed: throws with the accepted forms.
Arch require_arch(std::string_view text);
std::string to_string(Arch arch);

/// Whether a user who asks for `wanted` means code for `code`: `sm_90` takes `sm_90a` too.
bool selects(Arch wanted, Arch code);
/// Whether PTX with this `.target` can be assembled for `arch`.
bool can_assemble(Arch target, Arch arch);

/// Where a kernel's parameters and the module's constants live.
struct MemoryModel {
  /// sm_1x: parameters follow the system bytes in shared memory, and constants fill bank 0.
  bool params_in_shared = false;
  /// The driver's bytes in constant bank 0, before the parameters.
  std::uint32_t param_base = 0;
  /// Whether alignment counts from the start of the bank rather than from the first parameter.
  bool aligns_in_bank = false;
  /// The base once parameters pass `small_param_limit`; 0 if it does not move.
  std::uint32_t large_param_base = 0;
  std::uint32_t texture_slot_align = 4;
  /// Whether texture slots follow the module's longest parameter list rather than the kernel's own.
  /// A texture and its sampler then take a slot each, instead of one for the pair.
  bool module_wide_slots = false;
  unsigned user_const_bank = 3;
  /// What final cubins and nvlink add to a kernel's shared memory.
  std::uint32_t recorded_reserve = 0;
};

/// One row of the architecture table. docs/accounting.md gives the source of each column.
struct ArchTraits {
  unsigned number;
  std::string_view family;
  MemoryModel memory;
  std::uint32_t warps_per_sm;
  std::uint32_t blocks_per_sm;
  std::uint32_t registers_per_sm;
  std::uint32_t registers_per_block;
  std::uint32_t registers_per_thread;
  /// The register file is split evenly among these.
  std::uint32_t partitions;
  std::uint32_t shared_per_sm;
  /// Static plus dynamic, with the opt-in.
  std::uint32_t shared_per_block;
  std::uint32_t shared_granularity;
  /// What the driver takes from each resident block.
  std::uint32_t shared_reserve;
  /// 0 where named barriers never limit residency.
  std::uint32_t barriers_per_sm;
  /// An SM's tensor memory.
  std::uint32_t tensor_columns;
  /// The most blocks of a cluster launch on one SM; 0 where no GPU has shown it.
  std::uint32_t cluster_blocks_per_sm;
  /// An SM's shared memory in the mode that takes it from the cache as well; 0 without that mode.
  std::uint32_t oversized_shared = 0;
};

std::span<const ArchTraits> arch_table();
/// The row of `arch`, or of the nearest older architecture when it has none.
const ArchTraits& traits_of(Arch arch);
bool is_known(Arch arch);

/// A toolkit release (12.4) or a PTX ISA version (8.1).
struct Version {
  unsigned major = 0;
  unsigned minor = 0;

  auto operator<=>(const Version&) const = default;
};

/// Reads `12.4` or `12.4.131`.
std::optional<Version> parse_version(std::string_view text);
std::string to_string(Version version);

inline constexpr std::uint32_t sm1x_system_bytes = 16;
inline constexpr std::uint32_t small_param_limit = 4352;
inline constexpr std::uint32_t user_const_limit = 65536;
/// The shared memory that a block gets without the opt-in.
inline constexpr std::uint32_t default_shared_limit = 49152;

/// The static shared memory that this ptxas release allows; the newest known one, without a
/// release.
std::uint32_t static_shared_limit(Arch arch, std::optional<Version> release);
/// The parameter bytes allowed. Large lists need ISA 8.1 and a `.target` of sm_70 or later.
std::uint32_t param_limit(Arch arch, Arch target, std::optional<Version> isa);
/// Whether the driver supplies this function to device code, so that a link adds nothing for it.
bool is_system_call(std::string_view name);
/// The oldest architecture that a ptxas release assembles for.
Arch oldest_arch(Version release);

} // namespace ptxres
