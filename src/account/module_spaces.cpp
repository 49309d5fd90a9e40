#include "ptxres/account/packing.h"
#include "ptxres/account/spaces.h"

#include <algorithm>

namespace ptxres {
namespace {

/// The variables of one space that this module has to allocate.
std::vector<ptx::VariableId> allocated_in(const Setting& setting, ptx::Space space) {
  const bool links_later = setting.mode.relocatable || setting.mode.extensible;
  std::vector<ptx::VariableId> allocated;
  for (ptx::VariableId id = 0; id < setting.module->variables.size(); ++id) {
    const ptx::Variable& variable = setting.module->variables[id];
    const bool elsewhere =
        variable.linkage == ptx::Linkage::external || variable.linkage == ptx::Linkage::common;
    if (variable.space == space && !variable.unsized && !(links_later && elsewhere)) {
      allocated.push_back(id);
    }
  }
  return allocated;
}

} // namespace

Layout lay_out_constants(const Setting& setting) {
  const ptx::Module& module = *setting.module;
  std::vector<ptx::VariableId> order = allocated_in(setting, ptx::Space::constant);
  std::ranges::sort(order, {}, [&](ptx::VariableId id) {
    return std::tuple(module.variables[id].linkage == ptx::Linkage::internal,
                      module.variables[id].block_end, id);
  });
  if (setting.mode.sorted || setting.mode.relocatable) {
    std::ranges::stable_sort(order, {}, [&](ptx::VariableId id) {
      return std::pair(~module.variables[id].align, module.variables[id].size);
    });
  }
  Packer packer(module, *setting.source);
  for (const ptx::VariableId id : order) {
    packer.add(id);
  }
  return packer.take();
}

Layout lay_out_globals(const Setting& setting) {
  const ptx::Module& module = *setting.module;
  std::vector<ptx::VariableId> order = allocated_in(setting, ptx::Space::global);
  sort_as_linker(module, order);
  Packer packer(module, *setting.source);
  // Initialised and uninitialised variables are two sections, each aligned from its own start.
  for (const bool initialised : {true, false}) {
    const std::uint64_t section_start = packer.size();
    for (const ptx::VariableId id : order) {
      if (module.variables[id].initialised == initialised) {
        packer.add(id, 0 - section_start).size %= global_size_modulus;
      }
    }
  }
  return packer.take();
}

} // namespace ptxres
