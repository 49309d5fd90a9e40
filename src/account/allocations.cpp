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
  std::map<std::uint64_t, Changes> columns_by_warp;
  bool has_unknown_columns = false;
  /// Whether it is unknown which warps allocate.
  bool has_unknown_warps = false;
};

void note(Seen& seen, const flow::Effect& effect) {
  const std::string_view opcode = effect.step->instruction->opcode;
  const bool is_known = (effect.lanes & ~effect.first.known) == 0 && effect.first.lanes == 0;
  const auto amount = static_cast<std::uint32_t>(effect.first.number);
  if (opcode.starts_with("tcgen05.")) {
    seen.has_unknown_columns |= !is_known;
    seen.has_unknown_warps |= (effect.conditions & flow::by_thread) != 0;
    seen.columns_by_warp[effect.warp][effect.step] =
        opcode.starts_with("tcgen05.alloc") ? amount : -std::int64_t{amount};
    return;
  }
  RegisterShare& share = seen.shares.at(effect.warp * warp_size / warpgroup_threads);
  if (opcode.starts_with("setmaxnreg.inc")) {
    share.raised_to = std::max<std::uint64_t>(share.raised_to.value_or(0), amount);
  } else {
    share.lowered_to = std::min<std::uint64_t>(share.lowered_to.value_or(amount), amount);
  }
}

/// The most that any path holds, with each loop taken once.
std::uint64_t peak_columns(const flow::Slice& slice, const Changes& changes) {
  std::vector<std::int64_t> at_start(slice.graph.size());
  std::int64_t peak = 0;
  for (flow::BlockId id = 0; id < slice.graph.size(); ++id) {
    std::int64_t held = at_start[id];
    for (const std::uint32_t at : slice.blocks[id].steps) {
      const auto change = changes.find(&slice.program.steps[at]);
      held = std::max<std::int64_t>(held + (change != changes.end() ? change->second : 0), 0);
      peak = std::max(peak, held);
    }
    for (const flow::BlockId next : slice.graph[id].successors()) {
      at_start[next] = std::max(at_start[next], held);
    }
  }
  return static_cast<std::uint64_t>(peak);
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
  const Block followed =
      block ? *block : module.functions[entry].bounds.maximum.value_or(block_of(max_block_threads));
  const std::optional<flow::Slice> slice = flow::slice_of(module, entry, flow::Focus::allocations);
  const flow::Placement placement;
  Seen seen{.shares = std::vector<RegisterShare>(
                divide_up(std::min(followed.threads(), max_block_threads), warpgroup_threads))};
  if (!slice || !flow::walk(*slice, {flow::Mode::search, {followed, block.has_value()}, &placement},
                            [&](const flow::Effect& effect) { note(seen, effect); })) {
    return ledger;
  }
  if (ledger.register_shares) {
    const bool is_used = std::ranges::any_of(seen.shares, [](const RegisterShare& share) {
      return share.raised_to || share.lowered_to;
    });
    ledger.register_shares = is_used ? std::optional(std::move(seen.shares)) : std::nullopt;
  }
  std::uint64_t columns = 0;
  std::set<Changes> roles;
  for (const auto& [warp, changes] : seen.columns_by_warp) {
    // Warps that run the same instructions stand for one allocation.
    const std::uint64_t peak = roles.insert(changes).second ? peak_columns(*slice, changes) : 0;
    columns = block && !seen.has_unknown_warps ? columns + peak : std::max(columns, peak);
  }
  ledger.figures.set(Metric::tensor_memory_columns,
                     seen.has_unknown_columns ? std::nullopt : std::optional(columns));
  return ledger;
}

} // namespace ptxres
