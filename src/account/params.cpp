#include "ptxres/account/packing.h"
#include "ptxres/account/spaces.h"
#include "ptxres/support/arithmetic.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

constexpr std::uint64_t slot_bytes = 4;

bool is_handle(const ptx::Variable& variable) { return variable.space >= ptx::Space::texture; }

/// The handles that the driver puts after the parameters.
struct TextureSlots {
  std::uint64_t count = 0;
  bool exact = true;
};

/// Those for the textures that the kernel names.
TextureSlots slots_reached(const Setting& setting, const Reach& reach) {
  std::set<std::pair<ptx::VariableId, ptx::VariableId>> pairs;
  std::set<ptx::VariableId> paired;
  for (const Reach::Step& step : reach.steps) {
    for (const auto& [texture, sampler] :
         setting.module->functions[step.function].sampled_textures) {
      if (!setting.memory.module_wide_slots) {
        pairs.emplace(texture, sampler);
        paired.insert({texture, sampler});
      }
    }
  }
  TextureSlots slots{.count = pairs.size()};
  for (const Reach::Use use : reach.variables) {
    const ptx::Variable& variable = setting.module->variables[use.variable];
    if (is_handle(variable) && variable.referenced && !paired.contains(use.variable)) {
      ++slots.count;
      // ptxas may give a sampler that is only queried the slot of some texture.
      slots.exact &= setting.memory.module_wide_slots || variable.space != ptx::Space::sampler;
    }
  }
  return slots;
}

/// Before the link there are none. In sorted mode a kernel has all of the module's, or none.
TextureSlots texture_slots(const Setting& setting, const ParamPlan& plan, const Reach& reach) {
  if (plan.handles == 0) {
    return {};
  }
  const TextureSlots reached = slots_reached(setting, reach);
  if (setting.mode.relocatable) {
    return {.exact = reached.count == 0};
  }
  if (setting.mode.sorted && (reached.count != 0 || plan.lone_entry_gets_handles)) {
    return {plan.handles, plan.handles_are_plain};
  }
  return reached;
}

/// An entry's parameters as they go into constant bank 0.
struct Placement {
  std::span<const ptx::VariableId> params;
  std::uint64_t base;
  /// How far before the first parameter alignment is counted from.
  std::uint64_t origin;
};

Placement place(const Setting& setting, const ptx::Function& entry) {
  const MemoryModel& memory = setting.memory;
  std::span<const ptx::VariableId> params = entry.params;
  const bool moved =
      memory.large_param_base != 0 && packed_size(*setting.module, params) > small_param_limit;
  // A `.texref` parameter has no bytes, and from sm_90 on a final one leaves no padding either.
  while (memory.module_wide_slots && !params.empty() &&
         setting.module->variables[params.back()].size == 0) {
    params = params.first(params.size() - 1);
  }
  return {params, moved ? memory.large_param_base : memory.param_base,
          memory.aligns_in_bank && !moved ? memory.param_base : 0};
}

} // namespace

ParamPlan plan_params(const Setting& setting) {
  ParamPlan plan;
  std::size_t entries = 0;
  for (const ptx::Function& function : setting.module->functions) {
    if (function.is_entry && function.is_defined()) {
      ++entries;
      const auto [params, base, origin] = place(setting, function);
      plan.highest_end =
          std::max(plan.highest_end,
                   saturating_add(base - origin, packed_size(*setting.module, params, origin)));
    }
  }
  for (const ptx::Variable& variable : setting.module->variables) {
    if (is_handle(variable)) {
      ++plan.handles;
      plan.handles_are_plain &=
          variable.space != ptx::Space::sampler && variable.owner == ptx::none;
      plan.lone_entry_gets_handles |= setting.mode.debug && entries == 1 && variable.referenced;
    }
  }
  return plan;
}

void lay_out_params(const Setting& setting, const ParamPlan& plan, const Reach& reach,
                    Ledger& ledger) {
  const MemoryModel& memory = setting.memory;
  const auto [params, base, origin] =
      place(setting, setting.module->functions[reach.steps.front().function]);
  Packer packer(*setting.module, *setting.source, params.size());
  for (const ptx::VariableId id : params) {
    packer.add(id, origin);
  }
  std::uint64_t end = base + packer.size();
  ledger.figures.set(Metric::param_bytes, packer.size());
  ledger.param = packer.take();
  if (memory.params_in_shared) {
    ledger.figures.set(Metric::cmem0_bytes, ledger.figures[Metric::const_bytes]);
    return;
  }
  const TextureSlots slots = texture_slots(setting, plan, reach);
  if (slots.count != 0) {
    const bool after_longest = memory.module_wide_slots || setting.mode.sorted;
    end =
        saturating_add(round_up(after_longest ? plan.highest_end : end, memory.texture_slot_align),
                       slots.count * slot_bytes);
  }
  const bool fermi = memory.user_const_bank == 2; // No ptxas that runs today can check it.
  if (!slots.exact || (fermi && slots.count != 0)) {
    ledger.estimates.add(Metric::cmem0_bytes);
  }
  ledger.figures.set(Metric::cmem0_bytes, end);
}

} // namespace ptxres
