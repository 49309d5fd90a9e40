#include "ptxres/account/allocations.h"

#include "ptxres/flow/walk.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/text.h"
#include "ptxres/target/launch_rules.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

/// The columns that one warp takes or, if negative, gives back at each step.
using Changes = std::map<const flow::Step*, std::int64_t>;

struct Seen {
  std::vector<RegisterShare> shares;
  /// Whether something unknown decides which warpgroup asks for which count.
  bool has_unknown_roles = false;
  std::map<std::uint64_t, Changes> columns_by_warp;
  bool has_unknown_columns = false;
  /// Whether an unknown condition leads to any change in the columns.
  bool is_conditional = false;
};

void note(Seen& seen, const flow::Effect& effect) {
  const std::string_view opcode = effect.step->instruction->opcode;
  const auto amount = static_cast<std::uint32_t>(effect.first.number);
  if (opcode.starts_with("tcgen05.")) {
    seen.has_unknown_columns |=
        (effect.lanes & ~effect.first.known) != 0 || effect.first.lanes != 0;
    seen.is_conditional |= effect.conditions != 0;
    seen.columns_by_warp[effect.warp][effect.step] =
        opcode.starts_with("tcgen05.alloc") ? amount : -std::int64_t{amount};
    return;
  }
  seen.has_unknown_roles |= (effect.conditions & flow::by_thread) != 0;
  RegisterShare& share = seen.shares.at(effect.warp * warp_size / warpgroup_threads);
  std::optional<std::uint64_t>& count =
      opcode.starts_with("setmaxnreg.inc") ? share.raised_to : share.lowered_to;
  share.varies |= count.value_or(amount) != amount;
  count = std::min<std::uint64_t>(count.value_or(amount), amount);
  share.varies |= share.raised_to && share.lowered_to;
}

struct Peak {
  /// The most that any path holds, with each loop taken once.
  std::uint64_t columns = 0;
  /// Whether a loop ends a round with more than it began it with.
  bool grows = false;
};

Peak peak_of(const flow::Slice& slice, const Changes& changes) {
  std::vector<std::int64_t> at_start(slice.graph.size());
  Peak peak;
  for (flow::BlockId id = 0; id < slice.graph.size(); ++id) {
    std::int64_t held = at_start[id];
    for (const std::uint32_t at : slice.blocks[id].steps) {
      const auto change = changes.find(&slice.program.steps[at]);
      held = std::max<std::int64_t>(held + (change != changes.end() ? change->second : 0), 0);
      peak.columns = std::max(peak.columns, static_cast<std::uint64_t>(held));
    }
    for (const flow::BlockId next : slice.graph[id].successors) {
      peak.grows |= next <= id && held > at_start[next];
      at_start[next] = std::max(at_start[next], held);
    }
  }
  return peak;
}

/// The columns that a block is sure to hold at once, and whether it can hold more.
std::pair<std::uint64_t, bool> columns_held(const flow::Slice& slice, const Seen& seen) {
  // Warps that run the same instructions stand for one allocation.
  std::set<Changes> roles;
  for (const auto& [warp, changes] : seen.columns_by_warp) {
    roles.insert(changes);
  }
  std::uint64_t sure = 0;
  Peak most;
  for (const Changes& changes : roles) {
    const Peak peak = peak_of(slice, changes);
    most = {most.columns + peak.columns, most.grows || peak.grows};
    // Paths are told apart only by their shape, and the order of different warps is unknown.
    sure = !seen.is_conditional && roles.size() == 1 ? peak.columns : sure;
    for (const auto& [step, change] : changes) {
      sure = std::max(sure, static_cast<std::uint64_t>(std::max<std::int64_t>(change, 0)));
    }
  }
  return {sure, most.grows || most.columns > sure};
}

} // namespace

void note_allocations(const ptx::Module& module, const SourceText& source, const Reach& reach,
                      Ledger& ledger) {
  // Only targets with a suffix have these instructions, so most modules need no search.
  for (const Reach::Step& step :
       module.target.suffix != 0 ? std::span(reach.steps) : std::span<const Reach::Step>()) {
    const ptx::Function& function = module.functions[step.function];
    const std::string_view body =
        function.is_defined()
            ? source.text().substr(function.body, function.body_end - function.body)
            : "";
    ledger.allocates_tensor_memory |=
        module.target.number >= 100 && contains(body, "tcgen05.alloc");
    if (contains(body, "xnreg.")) {
      ledger.register_shares.emplace();
    }
  }
  if (!ledger.allocates_tensor_memory) {
    ledger.figures.set(Metric::tensor_memory_columns, 0);
  }
}

bool has_allocations(const Ledger& ledger) {
  return ledger.allocates_tensor_memory || ledger.register_shares;
}

Ledger with_allocations(Ledger ledger, const ptx::Module& module, ptx::FunctionId entry,
                        std::optional<Block> block) {
  const std::optional<flow::Slice> slice = flow::slice_of(module, entry, flow::Focus::allocations);
  if (!slice) {
    return ledger;
  }
  // `.maxntid` and a count say nothing of the block's shape. Without a block, threads' indices are
  // unknown.
  if (flow::needs_block_shape(slice->program)) {
    block = block && !block->is_plain_count ? block : std::nullopt;
  } else if (!block) {
    block = module.functions[entry].bounds.maximum;
  }
  const flow::Placement placement;
  Seen seen{
      .shares = std::vector<RegisterShare>(divide_up(
          std::min(block.value_or(Block{}).threads(), max_block_threads), warpgroup_threads))};
  if (!flow::walk(*slice, {flow::Mode::search, {block}, &placement},
                  [&](const flow::Effect& effect) { note(seen, effect); })) {
    return ledger;
  }
  if (std::ranges::none_of(seen.shares, [](const RegisterShare& share) {
        return share.raised_to || share.lowered_to;
      })) {
    ledger.register_shares.reset();
  } else if (block && !seen.has_unknown_roles) {
    ledger.register_shares = std::move(seen.shares);
  }
  if (!seen.has_unknown_columns) {
    const auto [columns, can_be_more] = columns_held(*slice, seen);
    ledger.figures.set(Metric::tensor_memory_columns, columns);
    ledger.can_hold_more_columns = can_be_more;
  }
  return ledger;
}

} // namespace ptxres
