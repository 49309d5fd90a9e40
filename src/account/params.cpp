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
      if (!setting.memory.separate_sampler_slots) {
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
      slots.exact &= setting.memory.separate_sampler_slots || variable.space != ptx::Space::sampler;
    }
  }
  return slots;
}

} // namespace

void lay_out_params(const Setting& setting, const Reach& reach, Ledger& ledger) {
  const ptx::Module& module = *setting.module;
  const MemoryModel& memory = setting.memory;
  std::span<const ptx::VariableId> params = module.functions[reach.steps.front().function].params;
  const bool moved =
      memory.large_param_base != 0 && packed_size(module, params) > small_param_limit;
  const std::uint64_t base = moved ? memory.large_param_base : memory.param_base;
  // A `.texref` parameter has no bytes, and from sm_90 on a final one leaves no padding either.
  while (memory.separate_sampler_slots && !params.empty() &&
         module.variables[params.back()].size == 0) {
    params = params.first(params.size() - 1);
  }
  Packer packer(module, *setting.source);
  for (const ptx::VariableId id : params) {
    packer.add(id, memory.aligns_in_bank && !moved ? base : 0);
  }
  std::uint64_t end = base + packer.size();
  ledger.figures.set(Metric::param_bytes, packer.size());
  ledger.param = packer.take();
  if (memory.params_in_shared) {
    ledger.figures.set(Metric::cmem0_bytes, ledger.figures[Metric::const_bytes]);
    return;
  }
  if (const TextureSlots slots = texture_slots(setting, reach); slots.count != 0) {
    end = round_up(end, memory.texture_slot_align) + (slots.count * slot_bytes);
    const bool fermi = memory.user_const_bank == 2; // No ptxas that runs today can check it.
    if (!slots.exact || fermi || setting.mode.relocatable || setting.mode.sorted ||
        setting.mode.extensible) {
      ledger.estimates.add(Metric::cmem0_bytes);
    }
  }
  ledger.figures.set(Metric::cmem0_bytes, end);
}

} // namespace ptxres
