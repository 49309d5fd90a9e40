#include "ptxres/account/dynamic.h"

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

Inference inference_for(const flow::Slice& slice, const flow::DynamicMemory& memory,
                        std::span<const std::optional<Block>> blocks, flow::Reach& furthest) {
  Inference inference;
  for (const std::optional<Block> block : blocks) {
    const flow::Extent extent = flow::extent_of(slice, memory, block);
    const flow::Reach likely = extent.unsettled || extent.likely.bytes <= extent.least.bytes
                                   ? extent.least
                                   : extent.likely;
    inference.sizes.push_back({block, extent.least.bytes,
                               extent.unsettled ? std::nullopt : std::optional(likely.bytes),
                               extent.most});
    inference.is_conditional |= extent.is_conditional;
    inference.unsettled = extent.unsettled ? extent.unsettled : inference.unsettled;
    furthest = likely.bytes > furthest.bytes ? likely : furthest;
  }
  return inference;
}

} // namespace

bool gains_by_inference(const ptx::Module& module, const KernelAccount& kernel) {
  return !kernel.ledger.figures[Metric::dynamic_shared_bytes] ||
         has_barrier_in_register(module, kernel);
}

Ledger inferred_ledger(const ptx::Module& module, const SourceText& source,
                       const KernelAccount& kernel, Arch arch,
                       std::span<const std::optional<Block>> blocks) {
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

    ledger.inference = {.unsettled = Unsettled::too_long};
    return ledger;
  }
  flow::Reach furthest;
  Inference& inference = ledger.inference.emplace(
      inference_for(*slice, memory_of(module, source, kernel, arch), blocks, furthest));
  if (const flow::Step* const step = furthest.step) {
    const std::optional<Location> line = ptx::source_line(module, source, step->instruction->loc);
    inference.furthest = line ? Location{line->file, line->line}
                              : Location{source.name(), source.line_of(step->instruction->offset)};
    inference.opcode = step->instruction->opcode;
  }
  return ledger;
}

} // namespace ptxres
