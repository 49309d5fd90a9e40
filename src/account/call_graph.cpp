#include "ptxres/account/call_graph.h"

#include "ptxres/names/demangle.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ptxres {

namespace {

/// What the first mention of a variable whose initialiser holds an address made of it.
enum class Table : std::uint8_t { unseen, loaded, followed };

/// Whether this mention of a table leads to a function. A first mention by `mov` follows the table,
/// and the unseen ones that it points to, once and for all.
bool leads_to_function(const ptx::Module& module, ptx::VariableId table, bool by_mov,
                       std::vector<Table>& tables) {
  if (tables[table] == Table::loaded || (tables[table] == Table::unseen && !by_mov)) {
    tables[table] = Table::loaded;
    return module.variables[table].initialiser_names_function;
  }
  bool names_function = false;
  for (std::vector<ptx::VariableId> pending{table}; !pending.empty();) {
    const ptx::VariableId id = pending.back();
    pending.pop_back();
    if (tables[id] == Table::unseen) {
      tables[id] = Table::followed;
      names_function |= module.variables[id].initialiser_names_function;
      for (auto [link, end] = module.initialiser_links.equal_range(module.variables[id].offset);
           link != end; ++link) {
        pending.push_back(link->second);
      }
    }
  }
  return names_function;
}

} // namespace

CallGraph::CallGraph(const ptx::Module& module)
    : module_(&module), function_seen_(module.functions.size()),
      variable_seen_(module.variables.size()) {
  for (ptx::FunctionId id = 0; id < module.functions.size(); ++id) {
    if (module.functions[id].address_taken && !module.functions[id].is_entry) {
      address_taken_.push_back(id);
    }
  }
  find_pointer_users();
}

// Since a table's first mention matters, so does the order in which ptxas goes through functions:
// those with linkage, then other entries and address-taken ones, each followed by its callees, the
// last called first.
void CallGraph::find_pointer_users() {
  const std::vector<ptx::Function>& functions = module_->functions;
  std::vector<ptx::FunctionId> pending(functions.size());
  std::iota(pending.begin(), pending.end(), ptx::FunctionId{0});
  std::ranges::sort(pending, std::greater(), [&](ptx::FunctionId id) {
    const ptx::Function& function = functions[id];
    return std::pair(function.linkage != ptx::Linkage::internal    ? 0
                     : function.is_entry || function.address_taken ? 1
                                                                   : 2,
                     id);
  });
  uses_pointers_.resize(functions.size());
  std::vector<bool> visited(functions.size());
  std::vector<Table> tables(module_->variables.size(), Table::unseen);
  while (!pending.empty()) {
    const ptx::FunctionId id = definition_of(pending.back());
    pending.pop_back();
    if (visited[id]) {
      continue;
    }
    visited[id] = true;
    uses_pointers_[id] = functions[id].uses_function_pointers;
    for (const auto& [table, by_mov] : functions[id].table_uses) {
      if (leads_to_function(*module_, table, by_mov, tables)) {
        uses_pointers_[id] = true;
      }
    }
    pending.insert(pending.end(), functions[id].calls.begin(), functions[id].calls.end());
  }
}

ptx::FunctionId CallGraph::definition_of(ptx::FunctionId function) const {
  const ptx::FunctionId target = module_->functions[function].alias_of;
  return target == ptx::none ? function : target;
}

Reach CallGraph::reach(ptx::FunctionId entry) {
  ++walk_;
  Reach reach;
  const auto visit = [&](ptx::FunctionId named, std::uint32_t caller, bool through_pointer) {
    const ptx::FunctionId id = definition_of(named);
    if (std::exchange(function_seen_[id], walk_) != walk_) {
      reach.steps.push_back({id, caller, through_pointer});
    }
  };
  const auto use = [&](ptx::VariableId id, std::uint32_t step) {
    if (std::exchange(variable_seen_[id], walk_) != walk_) {
      reach.variables.push_back({id, step});
    }
  };

  visit(entry, ptx::none, false);
  std::uint32_t pointer_user = ptx::none;
  bool pointers_followed = false;
  for (std::uint32_t step = 0; step < reach.steps.size(); ++step) {
    const ptx::Function& function = module_->functions[reach.steps[step].function];
    const bool uses_pointers = uses_pointers_[reach.steps[step].function];
    for (const ptx::VariableId id : function.references) {
      use(id, step);
    }
    for (const ptx::VariableId id : function.variables) {
      use(id, step);
    }
    for (const ptx::FunctionId callee : function.calls) {
      visit(callee, step, false);
    }
    pointer_user = std::min(pointer_user, uses_pointers ? step : ptx::none);
    // Pointers are followed last, so that a direct chain explains a function wherever there is one.
    if (step + 1 == reach.steps.size() && pointer_user != ptx::none &&
        !std::exchange(pointers_followed, true)) {
      for (const ptx::FunctionId target : address_taken_) {
        visit(target, pointer_user, true);
      }
    }
  }
  return reach;
}

std::string call_chain(const ptx::Module& module, const Reach& reach, std::uint32_t step) {
  constexpr int shown_calls = 4;
  const auto name = [&](std::uint32_t at) {
    return bare_name(module.functions[reach.steps[at].function].name);
  };
  std::string chain;
  for (int calls = 0; step != 0; step = reach.steps[step].caller) {
    if (calls++ == shown_calls) {
      chain.insert(0, " -> ...");
      break;
    }
    chain.insert(0, (reach.steps[step].through_pointer ? " -> (indirect call) " : " -> ") +
                        name(step));
  }
  return name(0) + chain;
}

} // namespace ptxres
