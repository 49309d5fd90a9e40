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
  std::optional<std::uint64_t> maximum = 0;
  Inference inference;
  const flow::Step* furthest = nullptr;
};

/// The minimum and the maximum hold for each of the blocks, and the likely size for the one that
/// needs most.
Sizes sizes_of(const flow::Slice& slice, const flow::DynamicMemory& memory,
               std::span<const Block> blocks) {
  std::vector<std::optional<Block>> cases(blocks.begin(), blocks.end());
  cases.resize(std::max<std::size_t>(cases.size(), 1));
  Sizes sizes{.minimum = std::numeric_limits<std::uint64_t>::max()};
  flow::Reach furthest;
  const auto extend = [&](flow::Reach reach) {
    furthest = reach.bytes > furthest.bytes ? reach : furthest;
  };
  for (const std::optional<Block> block : cases) {
    const flow::Extent extent = flow::extent_of(slice, memory, block);
    sizes.minimum = std::min(sizes.minimum, extent.least.bytes);
    sizes.maximum =
        sizes.maximum && extent.most ? std::max(sizes.maximum, extent.most) : std::nullopt;
    sizes.inference.is_conditional |= extent.is_conditional;
    if (block) {
      sizes.inference.minimums.emplace_back(*block, extent.least.bytes);
    }
    extend(extent.least);
    if (extent.unsettled) {
      sizes.inference.unsettled = extent.unsettled;
    } else {
      extend(extent.likely);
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
                       const KernelAccount& kernel, Arch arch, std::span<const Block> blocks) {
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
  Sizes sizes = sizes_of(*slice, memory_of(module, source, kernel, arch), blocks);
  if (const flow::Step* const step = sizes.furthest) {
    const std::optional<Location> line = ptx::source_line(module, source, step->instruction->loc);
    sizes.inference.furthest =
        line ? Location{line->file, line->line}
             : Location{source.name(), source.line_of(step->instruction->offset)};
    sizes.inference.opcode = step->instruction->opcode;
  }
  ledger.figures.set(Metric::dynamic_shared_min_bytes, sizes.minimum);
  ledger.figures.set(Metric::dynamic_shared_likely_bytes, sizes.likely);
  ledger.figures.set(Metric::dynamic_shared_max_bytes, sizes.maximum);
  ledger.figures.set(Metric::total_shared_bytes,
                     saturating_add(size_of(ledger.shared), sizes.minimum));
  if (sizes.likely) {
    ledger.estimates.add(Metric::dynamic_shared_likely_bytes);
  }
  ledger.inference = std::move(sizes.inference);
  return ledger;
}

} // namespace ptxres
