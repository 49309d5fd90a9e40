#include "ptxres/target/occupancy.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/target/launch_rules.h"

#include <algorithm>

namespace ptxres {
namespace {

/// A block must fit four partitions, even on the one chip that has two.
constexpr std::uint64_t checked_partitions = 4;
constexpr std::uint64_t max_block_depth = 64;

std::uint64_t largest_block_for(const ArchTraits& arch, std::uint64_t registers) {
  if (registers > arch.registers_per_thread) {
    return 0;
  }
  const std::uint64_t per_warp =
      round_up(std::max<std::uint64_t>(registers, 1), register_step) * warp_size;
  return std::min(max_block_threads,
                  round_down(arch.registers_per_block / per_warp, checked_partitions) * warp_size);
}

std::optional<std::uint64_t> blocks_by_registers(const ArchTraits& arch, std::uint64_t registers,
                                                 std::uint64_t threads) {
  if (registers == 0 || threads > max_block_threads) {
    return std::nullopt;
  }
  if (threads > largest_block_for(arch, registers)) {
    return 0;
  }
  const std::uint64_t per_warp = round_up(registers, register_step) * warp_size;
  const std::uint64_t warps = arch.registers_per_sm / arch.partitions / per_warp * arch.partitions;
  return warps / divide_up(threads, warp_size);
}

std::uint64_t allocated_shared(const ArchTraits& arch, std::uint64_t bytes) {
  return round_up(saturating_add(bytes, arch.shared_reserve), arch.shared_granularity);
}

bool has_carveout(const ArchTraits& arch) { return arch.number >= 70; }

/// The architecture with the shared memory that an SM has for this demand. A carve-out is the
/// smallest of a few sizes that meets both the preference and one block's need.
ArchTraits carved(ArchTraits arch, const Demand& demand) {
  constexpr std::uint64_t kibibyte = 1024;
  constexpr std::array<std::uint64_t, 9> steps{0, 8, 16, 32, 64, 100, 132, 164, 196};
  if (arch.oversized_shared != 0 && demand.shared_bytes > arch.shared_per_block) {
    arch.shared_per_sm = arch.oversized_shared;
    arch.shared_per_block = arch.oversized_shared - arch.shared_reserve;
  } else if (demand.carveout && has_carveout(arch)) {
    const std::uint64_t least = std::max({*demand.carveout * arch.shared_per_sm / 100,
                                          allocated_shared(arch, demand.shared_bytes),
                                          arch.number == 75 ? 32 * kibibyte : 0});
    if (const auto* const step = std::ranges::lower_bound(steps, divide_up(least, kibibyte));
        step != steps.end()) {
      arch.shared_per_sm =
          std::min(arch.shared_per_sm, static_cast<std::uint32_t>(*step * kibibyte));
    }
  }
  return arch;
}

std::optional<std::uint64_t> blocks_by_shared(const ArchTraits& arch, std::uint64_t bytes) {
  if (bytes > arch.shared_per_block) {
    return 0;
  }
  const std::uint64_t allocated = allocated_shared(arch, bytes);
  return allocated == 0 ? std::nullopt : std::optional(arch.shared_per_sm / allocated);
}

BlockLimits block_limits(const ArchTraits& arch, const Demand& demand, std::uint64_t threads) {
  const auto share = [](std::uint64_t capacity, std::uint64_t each) {
    return capacity != 0 && each != 0 ? std::optional(capacity / each) : std::nullopt;
  };
  return {threads > max_block_threads ? 0 : arch.warps_per_sm / divide_up(threads, warp_size),
          blocks_by_registers(arch, demand.registers.value_or(0), threads),
          blocks_by_shared(carved(arch, demand), demand.shared_bytes),
          arch.blocks_per_sm,
          share(arch.barriers_per_sm, demand.barriers),
          share(arch.cluster_blocks_per_sm, demand.cluster ? 1 : 0),
          share(arch.tensor_columns, demand.tensor_columns.value_or(0))};
}

/// The smallest block from 128 threads up among those with the most resident warps. Smaller blocks
/// win only by being better.
std::uint64_t best_block(const ArchTraits& arch, const Demand& demand, std::uint64_t largest) {
  constexpr std::uint64_t smallest_usual = 128;
  std::uint64_t best = std::clamp<std::uint64_t>(largest, 1, smallest_usual);
  const auto warps = [&](std::uint64_t threads) {
    return resident_blocks(arch, demand, threads) * divide_up(threads, warp_size);
  };
  std::uint64_t most = warps(best);
  for (std::uint64_t threads = warp_size; threads <= largest && most < arch.warps_per_sm;
       threads += warp_size) {
    if (const std::uint64_t resident = warps(threads); resident > most) {
      most = resident;
      best = threads;
    }
  }
  return best;
}

std::vector<std::string> obstacles_to(const ArchTraits& arch, const Demand& demand,
                                      const LaunchBounds& bounds, const Block& block) {
  std::vector<std::string> obstacles;
  const std::uint64_t threads = block.threads();
  if (threads > max_block_threads) {
    obstacles.push_back(
        formatted("a block of {} threads is over the limit of {}", threads, max_block_threads));
  } else if (block.extents[2] > max_block_depth) {
    obstacles.push_back(formatted("a block's z extent is at most {}", max_block_depth));
  } else if (demand.registers > arch.registers_per_thread) {
    obstacles.push_back(formatted("a thread has at most {} registers", arch.registers_per_thread));
  } else if (demand.registers && threads > largest_block_for(arch, *demand.registers)) {
    obstacles.push_back(formatted("{} registers allow a block of at most {} threads, not {}",
                                  *demand.registers, largest_block_for(arch, *demand.registers),
                                  threads));
  }
  if (demand.shared_bytes > arch.shared_per_block) {
    obstacles.push_back(formatted("{} bytes of shared memory is over a block's limit of {} by {}",
                                  demand.shared_bytes, arch.shared_per_block,
                                  demand.shared_bytes - arch.shared_per_block));
  }
  if (demand.stack_bytes > stack_limit) {
    obstacles.push_back(formatted("a stack of {} bytes is over a thread's limit of {}",
                                  demand.stack_bytes.value_or(0), stack_limit));
  }
  if (demand.barriers > named_barriers) {
    obstacles.push_back(formatted("a block has at most {} named barriers", named_barriers));
  }
  // A plain thread count says nothing of the shape, so it is held only to the product.
  const bool shaped = block.extents[0] != threads;
  if (bounds.required &&
      (shaped ? block != *bounds.required : threads != bounds.required->threads())) {
    obstacles.push_back(formatted("the kernel requires a block of {}, not {}",
                                  to_string(*bounds.required), to_string(block)));
  } else if (bounds.maximum && threads > bounds.maximum->threads()) {
    obstacles.push_back(formatted("its launch bounds allow at most {} threads, not {}",
                                  bounds.maximum->threads(), threads));
  }
  return obstacles;
}

Margin margin_to_gain(const ArchTraits& arch, const Demand& demand, const Launch& launch) {
  const std::uint64_t wanted = launch.blocks_per_sm + 1;
  Demand cut = demand;
  if (demand.registers) {
    cut.registers = std::min(*demand.registers, register_cap(arch, launch.block, wanted));
  }
  cut.shared_bytes = std::min(demand.shared_bytes, shared_cap(arch, wanted).value_or(0));
  Margin margin;
  cut.carveout.reset(); // It is in `arch` already.
  if (launch.limiters.empty() || resident_blocks(arch, cut, launch.block) < wanted) {
    return margin;
  }
  if (demand.registers && cut.registers < demand.registers) {
    margin.registers = *demand.registers - cut.registers.value_or(0);
  }
  if (cut.shared_bytes < demand.shared_bytes) {
    margin.shared_bytes = demand.shared_bytes - cut.shared_bytes;
  }
  return margin;
}

Margin margin_to_lose(const ArchTraits& arch, const Demand& demand, const Launch& launch) {
  Margin margin;
  if (launch.blocks_per_sm == 0) {
    return margin;
  }
  const std::uint64_t cap = register_cap(arch, launch.block, launch.blocks_per_sm);
  if (demand.registers && cap < arch.registers_per_thread) {
    margin.registers = cap + 1 - *demand.registers;
  }
  margin.shared_bytes =
      shared_cap(arch, launch.blocks_per_sm).value_or(0) + 1 - demand.shared_bytes;
  return margin;
}

/// Adds what the carve-out means for a launch that is otherwise planned.
void note_carveout(const ArchTraits& arch, const Demand& demand, Launch& launch) {
  const std::uint64_t available = carved(arch, demand).shared_per_sm;
  if (available > arch.shared_per_sm) {
    launch.caveats.push_back(formatted(
        "above {} bytes it needs the oversized shared-memory mode, which is untested on a GPU",
        arch.shared_per_block));
  } else if (demand.carveout && !has_carveout(arch)) {
    launch.caveats.emplace_back("there is no carve-out before sm_70, so the given one is ignored");
  } else if (demand.carveout) {
    launch.carveout_bytes = available;
  }
  if (available < arch.oversized_shared && launch.blocks_per_sm == 1) {
    launch.to_lose.shared_bytes =
        arch.oversized_shared - arch.shared_reserve + 1 - demand.shared_bytes;
  }
  // Where a block's own need can move the carve-out, a margin in bytes would be wrong.
  if (available < arch.shared_per_sm &&
      (launch.blocks_per_sm < 2 ||
       available != carved(arch, {.carveout = demand.carveout}).shared_per_sm)) {
    launch.to_gain = launch.to_gain.shared_bytes ? Margin() : launch.to_gain;
    launch.to_lose.shared_bytes.reset();
  }
}

void add_point(std::vector<CurvePoint>& curve, std::uint64_t value, double occupancy) {
  if (!curve.empty() && curve.back().occupancy == occupancy) {
    curve.pop_back();
  }
  curve.push_back({value, occupancy});
}

} // namespace

Block block_of(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
  const auto in_range = [](std::uint64_t extent) {
    return std::clamp<std::uint64_t>(extent, 1, Block::largest_extent);
  };
  return {{in_range(x), in_range(y), in_range(z)}};
}

Block require_block(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  Block block;
  for (std::uint64_t& extent : block.extents) {
    extent = consume_number(rest).value_or(0);
    if (extent == 0 || extent > Block::largest_extent) {
      break;
    }
    if (rest.empty()) {
      block.is_plain_count = &extent == block.extents.data();
      return block;
    }
    if (!consume(rest, "x") && !consume(rest, ",")) {
      break;
    }
  }
  throw Error(formatted("'{}' is not a block size; write it as 256, 16x16 or 8x8x4", text));
}

std::uint64_t require_carveout(std::string_view text) {
  const std::optional<std::uint64_t> percent =
      parse_number(trim(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0))));
  if (!percent || *percent > 100) {
    throw Error(
        formatted("'{}' is not a carve-out; write a whole percentage, from 0% to 100%", text));
  }
  return *percent;
}

std::uint64_t require_cluster(std::string_view text) {
  try {
    return require_block(text).threads();
  } catch (const Error&) {
    throw Error(formatted("'{}' is not a cluster size; write it as 4 or 2x2", text));
  }
}

std::string to_string(const Block& block) {
  const auto [x, y, z] = block.extents;
  if (z != 1) {
    return formatted("{}x{}x{}", x, y, z);
  }
  return y != 1 ? formatted("{}x{}", x, y) : std::to_string(x);
}

std::string describe_limiters(const Launch& launch) {
  std::vector<std::string> names;
  names.reserve(launch.limiters.size());
  for (const Limiter limiter : launch.limiters) {
    names.push_back(replace_all(limiter_names.at(static_cast<std::size_t>(limiter)), "_", " "));
  }
  return join(names, " and ");
}

bool models_occupancy(Arch arch) { return arch.number >= 30; }

std::uint64_t resident_blocks(const ArchTraits& arch, const Demand& demand, std::uint64_t threads) {
  std::uint64_t blocks = arch.blocks_per_sm;
  for (const std::optional<std::uint64_t>& limit : block_limits(arch, demand, threads)) {
    blocks = std::min(blocks, limit.value_or(blocks));
  }
  return blocks;
}

double occupancy_of(const ArchTraits& arch, std::uint64_t blocks, std::uint64_t threads) {
  return static_cast<double>(blocks * divide_up(threads, warp_size)) / arch.warps_per_sm;
}

std::uint64_t register_cap(const ArchTraits& arch, std::uint64_t threads, std::uint64_t blocks) {
  std::uint64_t cap = arch.registers_per_thread;
  while (cap != 0 && blocks_by_registers(arch, cap, threads) < blocks) {
    cap = round_down(cap - 1, register_step);
  }
  return cap;
}

std::optional<std::uint64_t> shared_cap(const ArchTraits& arch, std::uint64_t blocks) {
  const std::uint64_t share = round_down(arch.shared_per_sm / blocks, arch.shared_granularity);
  if (share < arch.shared_reserve) {
    return std::nullopt;
  }
  return std::min<std::uint64_t>(share - arch.shared_reserve, arch.shared_per_block);
}

Launch plan_launch(Arch arch, const Demand& demand, const LaunchBounds& bounds,
                   std::optional<Block> block) {
  const ArchTraits& traits = traits_of(arch);
  const std::optional<Block> declared = bounds.required ? bounds.required : bounds.maximum;
  Launch launch;
  launch.max_block = std::min(largest_block_for(traits, demand.registers.value_or(0)),
                              declared ? declared->threads() : max_block_threads);
  if (!block) {
    block = declared;
  }
  if (!block) {
    launch.block_is_best = true;
    block = block_of(best_block(traits, demand, launch.max_block));
  }
  launch.block = block->threads();
  launch.obstacles = obstacles_to(carved(traits, demand), demand, bounds, *block);

  apply_cluster_rules(traits, demand, bounds, launch);
  apply_tensor_memory_rules(traits, demand, launch);
  apply_register_pool_rules(traits, demand, bounds, launch);
  launch.limits = block_limits(traits, demand, launch.block);
  launch.blocks_per_sm = launch.launches() ? resident_blocks(traits, demand, launch.block) : 0;
  launch.warps_per_sm = launch.blocks_per_sm * divide_up(launch.block, warp_size);
  launch.occupancy = occupancy_of(traits, launch.blocks_per_sm, launch.block);
  launch.needs_opt_in =
      demand.shared_bytes > default_shared_limit && traits.shared_per_block > default_shared_limit;
  for (std::size_t i = 0; i < launch.limits.size(); ++i) {
    if (launch.limits.at(i) == launch.blocks_per_sm) {
      launch.limiters.push_back(static_cast<Limiter>(i));
    }
  }
  launch.to_gain = margin_to_gain(carved(traits, demand), demand, launch);
  launch.to_lose = margin_to_lose(carved(traits, demand), demand, launch);
  note_carveout(traits, demand, launch);
  if (demand.register_shares && launch.to_gain.registers) { // Fewer would leave the pool too small.
    launch.to_gain = {};
  }
  return launch;
}

Curves occupancy_curves(Arch arch, const Demand& demand, std::uint64_t threads,
                        std::uint64_t largest_block) {
  const ArchTraits& traits = traits_of(arch);
  const auto at = [&](const Demand& varied, std::uint64_t block) {
    return occupancy_of(traits, resident_blocks(traits, varied, block), block);
  };
  Curves curves;
  for (std::uint64_t block = warp_size; block <= max_block_threads; block += warp_size) {
    add_point(curves.block, block,
              block <= round_up(largest_block, warp_size) ? at(demand, block) : 0);
  }
  for (std::uint64_t step = register_step; step <= traits.registers_per_thread + 1;
       step += register_step) {
    const std::uint64_t registers = std::min<std::uint64_t>(step, traits.registers_per_thread);
    Demand varied = demand;
    varied.registers = registers;
    add_point(curves.registers, registers, at(varied, threads));
  }
  for (std::uint64_t blocks = traits.blocks_per_sm; blocks != 0; --blocks) {
    if (const std::optional<std::uint64_t> bytes = shared_cap(carved(traits, demand), blocks)) {
      Demand varied = demand;
      varied.shared_bytes = *bytes;
      add_point(curves.shared_bytes, *bytes, at(varied, threads));
    }
  }
  return curves;
}

} // namespace ptxres
