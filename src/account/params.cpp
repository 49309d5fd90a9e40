#include "ptxres/account/packing.h"
#include "ptxres/account/spaces.h"
#include "ptxres/support/arithmetic.h"

#include <set>

namespace ptxres {
namespace {

constexpr std::uint64_t slot_bytes = 4;

struct TextureSlots {
  std::uint64_t count = 0;
  bool exact = true;
};

/// The handles that the driver puts after the parameters, for the textures that the kernel names.
TextureSlots texture_slots(const Setting& setting, const Reach& reach) {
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
    if (variable.space >= ptx::Space::texture && variable.referenced &&
        !paired.contains(use.variable)) {
      ++slots.count;
      // ptxas may give a sampler that is only queried the slot of some texture.
      slots.exact &= setting.memory.module_wide_slots || variable.space != ptx::Space::sampler;
    }
  }
  return slots;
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

std::uint64_t highest_params_end(const Setting& setting) {
  std::uint64_t highest = 0;
  for (const ptx::Function& function : setting.module->functions) {
    if (function.is_entry && function.is_defined()) {
      const auto [params, base, origin] = place(setting, function);
      highest = std::max(
          highest, saturating_add(base - origin, packed_size(*setting.module, params, origin)));
    }
  }
  return highest;
}

void lay_out_params(const Setting& setting, std::uint64_t highest_end, const Reach& reach,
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
  if (const TextureSlots slots = texture_slots(setting, reach); slots.count != 0) {
    end = saturating_add(
        round_up(memory.module_wide_slots ? highest_end : end, memory.texture_slot_align),
        slots.count * slot_bytes);
    const bool fermi = memory.user_const_bank == 2; // No ptxas that runs today can check it.
    if (!slots.exact || fermi || setting.mode.relocatable || setting.mode.sorted ||
        setting.mode.extensible) {
      ledger.estimates.add(Metric::cmem0_bytes);
    }
  }
  ledger.figures.set(Metric::cmem0_bytes, end);
}

} // namespace ptxres
