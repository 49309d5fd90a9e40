#pragma once

#include "ptxres/target/arch.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

inline constexpr std::uint64_t warp_size = 32;
inline constexpr std::uint64_t max_block_threads = 1024;
inline constexpr std::uint64_t named_barriers = 16;
/// A thread's registers are allocated in steps of this many.
inline constexpr std::uint64_t register_step = 8;

/// The shape of a block. Each extent is from 1 to `largest_extent`, so the product cannot overflow.
struct Block {
  static constexpr std::uint64_t largest_extent = 1U << 20U;
  std::array<std::uint64_t, 3> extents{1, 1, 1};
  /// Whether a user gave one number, which says nothing of the shape. `256x1` does.
  bool is_plain_count = false;

  [[nodiscard]] std::uint64_t threads() const { return extents[0] * extents[1] * extents[2]; }
  bool operator==(const Block& other) const { return extents == other.extents; }
};

/// A block from extents that a file gives, each brought into range.
Block block_of(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1);
/// `256`, `16x16` or `8x8x4`. Throws on anything else.
Block require_block(std::string_view text);
std::string to_string(const Block& block);

/// A percentage from 0 to 100, with or without its sign. Throws on anything else.
std::uint64_t require_carveout(std::string_view text);
/// Blocks in a cluster: `4` or `2x2`. Throws on anything else.
std::uint64_t require_cluster(std::string_view text);

/// What a kernel's own directives say of its launches.
struct LaunchBounds {
  std::optional<Block> required;
  std::optional<Block> maximum;
  std::optional<std::uint64_t> min_blocks;
  std::optional<std::uint64_t> max_registers;
  /// The blocks that a cluster must have, and the most that it may.
  std::optional<std::uint64_t> cluster;
  std::optional<std::uint64_t> max_cluster;
  bool needs_cluster = false;
  /// Whether the input shows bounds at all, which a log does not.
  bool are_known = false;

  bool operator==(const LaunchBounds&) const = default;
};

/// The lowest counts that one warpgroup asks `setmaxnreg` to go down to, and up to.
struct RegisterShare {
  std::optional<std::uint64_t> lowered_to;
  std::optional<std::uint64_t> raised_to;
  /// Whether it can ask for several counts, in turn or on different paths.
  bool varies = false;
};

/// What one block asks of an SM.
struct Demand {
  std::optional<std::uint64_t> registers;
  /// Static plus dynamic, without the driver's reserve.
  std::uint64_t shared_bytes = 0;
  std::uint64_t barriers = 0;
  std::optional<std::uint64_t> stack_bytes;
  /// Only for a cluster launch. 0 if the size is unknown.
  std::optional<std::uint64_t> cluster;
  /// The percentage of an SM's shared memory that it prefers; nothing for the driver's choice.
  std::optional<std::uint64_t> carveout;
  std::optional<std::uint64_t> tensor_columns = 0;
  /// Only with `setmaxnreg`: one for each warpgroup, or none if they are unknown.
  std::optional<std::vector<RegisterShare>> register_shares;
};

enum class Limiter : std::uint8_t {
  warps,
  registers,
  shared_memory,
  blocks,
  barriers,
  cluster,
  tensor_memory
};
inline constexpr std::array<std::string_view, 7> limiter_names{
    "warps", "registers", "shared_memory", "blocks", "barriers", "cluster", "tensor_memory"};

/// Resident blocks under each limiter alone, in `Limiter` order; nothing where it sets no limit.
using BlockLimits = std::array<std::optional<std::uint64_t>, limiter_names.size()>;

/// How far registers and shared memory are from a change in resident blocks.
struct Margin {
  std::optional<std::uint64_t> registers;
  std::optional<std::uint64_t> shared_bytes;
};

struct Launch {
  std::uint64_t block = 0;
  /// Whether the block is the one with the best occupancy, because none was given.
  bool block_is_best = false;
  std::uint64_t blocks_per_sm = 0;
  std::uint64_t warps_per_sm = 0;
  double occupancy = 0;
  std::uint64_t max_block = 0;
  bool needs_opt_in = false;

  BlockLimits limits;
  /// The limiters that hold `blocks_per_sm` where it is.
  std::vector<Limiter> limiters;
  /// Why it cannot launch; empty if it can.
  std::vector<std::string> obstacles;
  /// The cuts that gain a block. When both are set, both are needed.
  Margin to_gain;
  /// The growth in either that loses a block.
  Margin to_lose;
  /// What the verdict does not model or check.
  std::vector<std::string> caveats;
  std::optional<std::uint64_t> cluster;
  bool needs_non_portable_cluster = false;
  /// The bytes of an SM that a given carve-out leaves to shared memory.
  std::optional<std::uint64_t> carveout_bytes;
  /// With `setmaxnreg`: the sum in words, and whether it is what stops the launch.
  std::string register_pool;
  bool hangs = false;
  /// These need a GPU's name.
  std::string gpu;
  std::optional<std::uint64_t> stack_reserved_bytes;
  std::optional<std::uint64_t> max_cooperative_grid;

  [[nodiscard]] bool launches() const { return obstacles.empty(); }
};

/// "registers and shared memory".
std::string describe_limiters(const Launch& launch);

/// Occupancy is modelled from Kepler on.
bool models_occupancy(Arch arch);

std::uint64_t resident_blocks(const ArchTraits& arch, const Demand& demand, std::uint64_t threads);
double occupancy_of(const ArchTraits& arch, std::uint64_t blocks, std::uint64_t threads);

/// The most registers a thread may have for the register file to hold `blocks` blocks; 0 if none.
std::uint64_t register_cap(const ArchTraits& arch, std::uint64_t threads, std::uint64_t blocks);
/// The same for a block's shared memory; nothing if even the reserve does not fit.
std::optional<std::uint64_t> shared_cap(const ArchTraits& arch, std::uint64_t blocks);

/// The launch of `block`; without one, of the bounds' block, or else of the best.
Launch plan_launch(Arch arch, const Demand& demand, const LaunchBounds& bounds,
                   std::optional<Block> block);

/// Occupancy as one quantity varies. Each point holds for values up to its own, from the last.
struct CurvePoint {
  std::uint64_t value;
  double occupancy;
};

struct Curves {
  std::vector<CurvePoint> block;
  std::vector<CurvePoint> registers;
  std::vector<CurvePoint> shared_bytes;
};

/// Blocks above `largest_block` cannot launch.
Curves occupancy_curves(Arch arch, const Demand& demand, std::uint64_t threads,
                        std::uint64_t largest_block = max_block_threads);

} // namespace ptxres
