#include "ptxres/account/call_graph.h"

#include "ptxres/support/demangle.h"

#include <utility>

namespace ptxres {

CallGraph::CallGraph(const ptx::Module& module)
    : module_(&module), function_seen_(module.functions.size()),
      variable_seen_(module.variables.size()) {
  for (ptx::FunctionId id = 0; id < module.functions.size(); ++id) {
    if (module.functions[id].address_taken && !module.functions[id].is_entry) {
      address_taken_.push_back(id);
    }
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
    bool uses_pointers = function.uses_function_pointers;
    for (const ptx::VariableId id : function.references) {
      use(id, step);
      uses_pointers |= module_->variables[id].initialiser_names_function;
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
