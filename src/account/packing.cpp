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
  const std::uint64_t offset = size();
  Slot& slot = layout_.emplace_back();
  slot.referenced = variable.referenced;
  slot.line = source_->line_of(variable.offset);
  slot.offset = offset;
  slot.size = variable.size;
  slot.align = variable.align;
  slot.element_size = variable.element_size;
  slot.name = variable.name;
  if (variable.owner != ptx::none) {
    slot.owner = module_->functions[variable.owner].name;
  }
  if (variable.first_use != ptx::none) {
    slot.source = ptx::source_line(*module_, *source_, variable.first_use).value_or(Location{});
  }
  return slot;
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

// The linker's is a merge sort of a linked list. It deals the list into two, which reverses each,
// and lets the first win ties. Dealing all the way down gives the order of the ties.
void sort_as_linker(const ptx::Module& module, std::vector<ptx::VariableId>& variables) {
  std::vector<ptx::VariableId> dealt;
  for (std::vector<std::span<ptx::VariableId>> lists{variables}; !lists.empty();) {
    const std::span<ptx::VariableId> list = lists.back();
    lists.pop_back();
    if (list.size() < 2) {
      continue;
    }
    const std::size_t first_size = divide_up(list.size(), 2);
    dealt.assign(list.begin(), list.end());
    for (std::size_t i = 0; i < dealt.size(); ++i) {
      list[(i % 2 == 0 ? first_size : list.size()) - 1 - (i / 2)] = dealt[i];
    }
    lists.insert(lists.end(), {list.first(first_size), list.subspan(first_size)});
  }
  std::ranges::stable_sort(variables, {}, [&](ptx::VariableId id) {
    return std::pair(~module.variables[id].align, module.variables[id].size);
  });
}

void sort_tightly(const ptx::Module& module, std::vector<ptx::VariableId>& variables) {
  std::ranges::sort(variables, {}, [&](ptx::VariableId id) {
    const ptx::Variable& variable = module.variables[id];
    return std::tuple(~variable.align, padding_to(variable.size, variable.align), id);
  });
}

} // namespace ptxres
