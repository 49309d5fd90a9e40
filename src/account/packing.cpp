#include "ptxres/account/packing.h"

#include "ptxres/support/arithmetic.h"

#include <algorithm>

namespace ptxres {

Slot& Packer::add(ptx::VariableId id, std::uint64_t origin) {
  const ptx::Variable& variable = module_->variables[id];
  // Headroom for the padding, rounding and bank offsets that are added to any total.
  constexpr std::uint64_t largest_total =
      std::numeric_limits<std::uint64_t>::max() - (std::uint64_t{1} << 33U);
  if (saturating_add(size(), variable.size) > largest_total) {
    throw source_->error_at(variable.offset,
                            "with this variable, the total size overflows 64 bits");
  }
  add_filler(SlotKind::padding, padding_to(origin + size(), variable.align));
  return layout_.emplace_back(Slot{
      .referenced = variable.referenced,
      .line = source_->line_of(variable.offset),
      .offset = size(),
      .size = variable.size,
      .align = variable.align,
      .element_size = variable.element_size,
      .name = std::string(variable.name),
      .owner =
          std::string(variable.owner == ptx::none ? "" : module_->functions[variable.owner].name),
      .source = ptx::source_line(*module_, *source_, variable.first_use).value_or(Location{})});
}

void Packer::add_filler(SlotKind kind, std::uint64_t size, std::string reason) {
  if (size != 0) {
    layout_.push_back(
        {.kind = kind, .offset = size_of(layout_), .size = size, .reason = std::move(reason)});
  }
}

std::uint64_t packed_size(const ptx::Module& module, std::span<const ptx::VariableId> variables,
                          std::uint64_t start) {
  std::uint64_t size = start;
  for (const ptx::VariableId id : variables) {
    size = saturating_add(round_up(size, module.variables[id].align), module.variables[id].size);
  }
  return size;
}

void sort_as_linker(const ptx::Module& module, std::vector<ptx::VariableId>& variables) {
  std::ranges::sort(variables, {}, [&](ptx::VariableId id) {
    return std::tuple(~module.variables[id].align, module.variables[id].size, id);
  });
}

void sort_tightly(const ptx::Module& module, std::vector<ptx::VariableId>& variables) {
  std::ranges::sort(variables, {}, [&](ptx::VariableId id) {
    const ptx::Variable& variable = module.variables[id];
    return std::tuple(~variable.align, padding_to(variable.size, variable.align), id);
  });
}

} // namespace ptxres
