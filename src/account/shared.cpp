#include "ptxres/account/packing.h"
#include "ptxres/account/spaces.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

constexpr std::uint64_t least_dynamic_align = 16;

/// Whether ptxas gives the variable room in the entry that `use` belongs to.
bool is_charged(const Setting& setting, const Reach& reach, Reach::Use use) {
  const ptx::Variable& variable = setting.module->variables[use.variable];
  if (variable.space != ptx::Space::shared || variable.unsized) {
    return false;
  }
  const bool own = variable.owner == reach.steps.front().function;
  return own || (!setting.mode.relocatable && (variable.referenced || !setting.mode.sorted));
}

std::vector<ptx::VariableId> charged_variables(const Setting& setting, const Reach& reach) {
  std::vector<ptx::VariableId> charged;
  for (const Reach::Use use : reach.variables) {
    if (is_charged(setting, reach, use)) {
      charged.push_back(use.variable);
    }
  }
  return charged;
}

/// Referenced variables go by linkage, module scope before function scope; the rest come last.
void sort_as_ptxas(const ptx::Module& module, ptx::FunctionId entry,
                   std::vector<ptx::VariableId>& variables) {
  std::ranges::sort(variables, {}, [&](ptx::VariableId id) {
    const ptx::Variable& variable = module.variables[id];
    const std::string_view no_name;
    if (variable.owner == ptx::none) {
      return std::tuple(variable.linkage != ptx::Linkage::internal ? 1 : 3, no_name,
                        ptx::FunctionId{0}, id);
    }
    const ptx::Function& owner = module.functions[variable.owner];
    if (variable.referenced) {
      return std::tuple(owner.linkage != ptx::Linkage::internal ? 2 : 4, no_name, variable.owner,
                        id);
    }
    return std::tuple(5, variable.owner == entry ? no_name : owner.name, variable.owner, id);
  });
}

std::string reason_for(const ptx::Module& module, const Reach& reach, Reach::Use use) {
  const ptx::Variable& variable = module.variables[use.variable];
  std::string reason;
  if (use.step != 0) {
    reason = formatted("{} {}", variable.owner == ptx::none ? "named in" : "declared in",
                       call_chain(module, reach, use.step));
  }
  if (!variable.referenced) {
    reason += reason.empty() ? "" : "; ";
    reason += "unreferenced, but charged because a function declares it";
  }
  return reason;
}

/// The multiple that the static size is rounded to, so that dynamic memory can follow it.
std::uint64_t dynamic_alignment(const Setting& setting, const SharedPlan& plan,
                                const Ledger& ledger) {
  if (!plan.strictest_dynamic || setting.mode.relocatable || setting.memory.params_in_shared) {
    return 1;
  }
  if (setting.mode.sorted) {
    return ledger.dynamic_arrays.empty() ? 1 : least_dynamic_align;
  }
  return std::max(least_dynamic_align, setting.module->variables[*plan.strictest_dynamic].align);
}

/// Before the link there is no layout, only a sum.
Layout unpadded(Layout layout) {
  std::erase_if(layout, [](const Slot& slot) { return slot.kind != SlotKind::variable; });
  std::uint64_t offset = 0;
  for (Slot& slot : layout) {
    slot.offset = std::exchange(offset, offset + slot.size);
  }
  return layout;
}

} // namespace

SharedPlan plan_shared(const Setting& setting, CallGraph& graph) {
  const ptx::Module& module = *setting.module;
  SharedPlan plan;
  std::uint64_t strictest = 0;
  for (ptx::VariableId id = 0; id < module.variables.size(); ++id) {
    const ptx::Variable& variable = module.variables[id];
    if (variable.space == ptx::Space::shared && variable.unsized && variable.align > strictest) {
      strictest = variable.align;
      plan.strictest_dynamic = id;
    }
  }
  if (!setting.mode.sorted || setting.mode.relocatable) {
    return plan;
  }
  std::map<ptx::VariableId, std::vector<ptx::FunctionId>> users;
  for (ptx::FunctionId id = 0; id < module.functions.size(); ++id) {
    if (module.functions[id].is_entry) {
      for (const ptx::VariableId variable : charged_variables(setting, graph.reach(id))) {
        users[variable].push_back(id);
      }
    }
  }
  std::vector<ptx::VariableId> common;
  for (const auto& [variable, entries] : users) {
    if (entries.size() > 1) {
      common.push_back(variable);
    }
  }
  sort_as_linker(module, common);
  std::vector<std::uint64_t> ends(module.functions.size());
  for (const ptx::VariableId id : common) {
    const ptx::FunctionId fullest =
        std::ranges::max(users[id], {}, [&](ptx::FunctionId entry) { return ends[entry]; });
    const std::uint64_t offset = plan.common_offsets[id] =
        round_up(ends[fullest], module.variables[id].align);
    for (const ptx::FunctionId entry : users[id]) {
      ends[entry] = saturating_add(offset, module.variables[id].size);
    }
  }
  return plan;
}

void lay_out_shared(const Setting& setting, const SharedPlan& plan, const Reach& reach,
                    Ledger& ledger) {
  const ptx::Module& module = *setting.module;
  const ptx::FunctionId entry = reach.steps.front().function;
  std::unordered_map<ptx::VariableId, Reach::Use> uses;
  for (const Reach::Use use : reach.variables) {
    const ptx::Variable& variable = module.variables[use.variable];
    if (variable.space == ptx::Space::shared) {
      uses.emplace(use.variable, use);
      if (variable.unsized) {
        ledger.dynamic_arrays.emplace_back(variable.name);
      }
    }
  }
  std::vector<ptx::VariableId> order = charged_variables(setting, reach);
  const auto is_common = [&](ptx::VariableId id) { return plan.common_offsets.contains(id); };
  sort_as_ptxas(module, entry, order);
  if (setting.mode.sorted) {
    sort_as_linker(module, order);
    std::ranges::stable_sort(order, {}, [&](ptx::VariableId id) {
      return std::pair(!is_common(id), is_common(id) ? plan.common_offsets.at(id) : 0);
    });
  }

  Packer packer(module, *setting.source, order.size());
  if (setting.memory.params_in_shared) {
    packer.add_filler(SlotKind::system, sm1x_system_bytes,
                      "block and grid sizes and the block's index");
    for (const ptx::VariableId id : module.functions[entry].params) {
      packer.add(id).reason = "a parameter, which sm_1x passes in shared memory";
    }
  }
  const std::uint64_t start = packer.size();
  for (const ptx::VariableId id : order) {
    if (is_common(id)) {
      packer.add_filler(SlotKind::padding, plan.common_offsets.at(id) - packer.size(),
                        "the next variable has one offset in every kernel that uses it");
    }
    packer.add(id).reason = reason_for(module, reach, uses.at(id));
  }
  const std::uint64_t multiple = dynamic_alignment(setting, plan, ledger);
  if (plan.strictest_dynamic && packer.size() % multiple != 0) {
    packer.add_filler(SlotKind::rounding, padding_to(packer.size(), multiple),
                      formatted("to a multiple of {}, for {} dynamic array {}", multiple,
                                ledger.dynamic_arrays.empty() ? "another kernel's" : "the",
                                bare_name(module.variables[*plan.strictest_dynamic].name)));
  }
  ledger.shared = setting.mode.relocatable ? unpadded(packer.take()) : packer.take();

  const std::uint64_t size = size_of(ledger.shared);
  ledger.figures.set(Metric::shared_bytes, size);
  if (ledger.spills_to_shared || setting.mode.relocatable ||
      std::ranges::any_of(order, is_common) ||
      (setting.mode.sorted &&
       std::ranges::any_of(
           order,
           [&](ptx::VariableId id) { return reach.steps[uses.at(id).step].through_pointer; })) ||
      (setting.memory.params_in_shared && plan.strictest_dynamic)) {
    ledger.estimates.add(Metric::shared_bytes);
  }
  if (!setting.mode.sorted && !order.empty()) {
    sort_tightly(module, order);
    ledger.reorder_saving =
        size - std::min(size, round_up(packed_size(module, order, start), multiple));
  }
}

} // namespace ptxres
