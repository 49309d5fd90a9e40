#include "ptxres/account/dynamic.h"
#include "ptxres/support/arithmetic.h"

#include <algorithm>

namespace ptxres {
namespace {

bool has_barrier_in_register(const ptx::Module& module, const KernelAccount& kernel) {
  return std::ranges::any_of(kernel.reach.steps, [&](const Reach::Step& step) {
    return module.functions[step.function].has_barrier_in_register;
  });
}

/// ptxas counts a barrier in a register only if it is a constant. Otherwise it reserves them all.
std::optional<std::uint64_t> count_barriers(const ptx::Module& module, ptx::FunctionId entry) {
  constexpr std::uint64_t all_barriers = 16;
  const std::optional<flow::Slice> slice = flow::slice_of(module, entry, flow::Focus::barriers);
  const flow::Placement placement;
  std::uint64_t count = 0;
  const auto note = [&](const flow::Effect& barrier) {
    const flow::Value& id = barrier.first;
    const bool is_constant =
        (barrier.lanes & ~id.known) == 0 && id.lanes == 0 && (id.causes & flow::by_path) == 0;
    count = std::max(count, is_constant && id.number < all_barriers ? id.number + 1 : all_barriers);
  };
  return slice && flow::walk(*slice, {flow::Mode::search, {}, &placement}, note) && count != 0
             ? std::optional(count)
             : std::nullopt;
}

struct Sizes {
  std::uint64_t minimum = 0;
  std::optional<std::uint64_t> likely;
  Inference inference;
  const flow::Step* furthest = nullptr;
};

/// Whether the block's addresses are known, though it may be only a count of threads. They are if
/// the kernel has one dimension, or numbers its threads so that other shapes reach as far.
bool settles_addresses(const flow::Slice& slice, const flow::DynamicMemory& memory, Block block) {
  if (!block.is_plain_count || !flow::needs_block_shape(slice.program)) {
    return true;
  }
  const auto reach = [&](Block shape) {
    return std::pair(flow::proven_extent(slice, memory, shape).reach.bytes,
                     flow::likely_extent(slice, memory, shape).reach.bytes);
  };
  const std::uint64_t half = block.threads() / 2;
  const auto flat = reach(block);
  return half * 2 == block.threads() && reach(block_of(half, 2)) == flat &&
         reach(block_of(half, 1, 2)) == flat;
}

/// The minimum holds for each of the blocks, and the likely size for the one that needs most.
Sizes sizes_of(const flow::Slice& slice, const flow::DynamicMemory& memory,
               std::span<const Block> blocks, std::optional<Block> largest_block) {
  std::vector<std::optional<Block>> cases(blocks.begin(), blocks.end());
  cases.resize(std::max<std::size_t>(cases.size(), 1));
  Sizes sizes{.minimum = std::numeric_limits<std::uint64_t>::max()};
  flow::Reach furthest;
  const auto extend = [&](flow::Reach reach) {
    furthest = reach.bytes > furthest.bytes ? reach : furthest;
  };
  for (const std::optional<Block> given : cases) {
    const std::optional<Block> block =
        given && settles_addresses(slice, memory, *given) ? given : std::nullopt;
    const flow::ProvenExtent proven = flow::proven_extent(slice, memory, block);
    sizes.minimum = std::min(sizes.minimum, proven.reach.bytes);
    sizes.inference.is_conditional |= proven.is_conditional;
    if (given) {
      sizes.inference.minimums.emplace_back(*given, proven.reach.bytes);
    }
    extend(proven.reach);
    const flow::LikelyExtent likely =
        flow::likely_extent(slice, memory, block ? block : largest_block);
    if (likely.unsettled) {
      sizes.inference.unsettled = likely.unsettled;
    } else {
      extend(likely.reach);
    }
  }
  sizes.likely = sizes.inference.unsettled ? std::nullopt : std::optional(furthest.bytes);
  sizes.furthest = furthest.step;
  return sizes;
}

} // namespace

bool gains_by_inference(const ptx::Module& module, const KernelAccount& kernel) {
  return !kernel.ledger.figures[Metric::dynamic_shared_bytes] ||
         has_barrier_in_register(module, kernel);
}

Ledger inferred_ledger(const ptx::Module& module, const SourceText& source,
                       const KernelAccount& kernel, std::span<const Block> blocks) {
  Ledger ledger = kernel.ledger;
  if (const std::optional<std::uint64_t> barriers = has_barrier_in_register(module, kernel)
                                                        ? count_barriers(module, kernel.entry)
                                                        : std::nullopt) {
    ledger.figures.set(Metric::barriers, barriers);
  }
  if (ledger.figures[Metric::dynamic_shared_bytes]) {
    return ledger;
  }
  const std::optional<flow::Slice> slice =
      flow::slice_of(module, kernel.entry, flow::Focus::shared_accesses);
  if (!slice) {
    ledger.figures.set(Metric::dynamic_shared_min_bytes, 0);
    ledger.inference = {.unsettled = Unsettled::too_long};
    return ledger;
  }
  // `.maxntid` bounds the number of threads, and says nothing of their shape.
  const std::optional<Block> largest = flow::needs_block_shape(slice->program)
                                           ? std::nullopt
                                           : module.functions[kernel.entry].bounds.maximum;
  Sizes sizes = sizes_of(*slice, memory_of(module, source, kernel), blocks, largest);
  if (const flow::Step* const step = sizes.furthest) {
    const std::optional<Location> line = ptx::source_line(module, source, step->instruction->loc);
    sizes.inference.furthest =
        line ? Location{line->file, line->line}
             : Location{source.name(), source.line_of(step->instruction->offset)};
    sizes.inference.opcode = step->instruction->opcode;
  }
  ledger.figures.set(Metric::dynamic_shared_min_bytes, sizes.minimum);
  ledger.figures.set(Metric::dynamic_shared_likely_bytes, sizes.likely);
  ledger.figures.set(Metric::total_shared_bytes,
                     saturating_add(size_of(ledger.shared), sizes.minimum));
  if (sizes.likely) {
    ledger.estimates.add(Metric::dynamic_shared_likely_bytes);
  }
  ledger.inference = std::move(sizes.inference);
  return ledger;
}

} // namespace ptxres
