#include "ptxres/account/packing.h"
#include "ptxres/account/spaces.h"

#include <algorithm>

namespace ptxres {
namespace {

/// The variables of one space that this module has to allocate. Those with linkage come first, and
/// a function's own where their block closes.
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
  std::ranges::sort(allocated, {}, [&](ptx::VariableId id) {
    const ptx::Variable& variable = setting.module->variables[id];
    return std::tuple(variable.linkage == ptx::Linkage::internal, variable.block_end, id);
  });
  return allocated;
}

} // namespace

Layout lay_out_constants(const Setting& setting) {
  const ptx::Module& module = *setting.module;
  std::vector<ptx::VariableId> order = allocated_in(setting, ptx::Space::constant);
  if (setting.mode.sorted || setting.mode.relocatable) {
    sort_as_linker(module, order);
  }
  Packer packer(module, *setting.source);
  for (const ptx::VariableId id : order) {
    packer.add(id);
  }
  return packer.take();
}

Layout lay_out_globals(const Setting& setting) {
  const ptx::Module& module = *setting.module;

  Packer packer(module, *setting.source);
  // Initialised and uninitialised variables are two sections, each aligned from its own start.
  for (const bool initialised : {true, false}) {
    std::vector<ptx::VariableId> section = allocated_in(setting, ptx::Space::global);
    std::erase_if(section, [&](ptx::VariableId id) {
      return module.variables[id].initialised != initialised;
    });
    sort_as_linker(module, section);
    const std::uint64_t section_start = packer.size();
    for (const ptx::VariableId id : section) {
      packer.add(id, 0 - section_start).size %= global_size_modulus;
    }
  }
  return packer.take();
}

} // namespace ptxres
