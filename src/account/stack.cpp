#include "ptxres/account/packing.h"
#include "ptxres/account/spaces.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::vector<ptx::VariableId> locals_of(const ptx::Module& module, const ptx::Function& function) {
  std::vector<ptx::VariableId> locals;
  std::ranges::copy_if(function.variables, std::back_inserter(locals), [&](ptx::VariableId id) {
    return module.variables[id].space == ptx::Space::local;
  });
  sort_tightly(module, locals);
  return locals;
}

StackUse own_frame(const ptx::Module& module, const ptx::Function& function) {
  constexpr std::uint64_t least_align = 8;
  constexpr std::uint64_t stack_align = 16;
  const std::vector<ptx::VariableId> locals = locals_of(module, function);
  if (locals.empty()) {
    return {};
  }
  const std::uint64_t bytes = packed_size(module, locals);
  const std::uint64_t align = module.variables[locals.front()].align;
  // Alignment beyond the stack's own is made at run time, in room set aside for it.
  const std::uint64_t frame = saturating_add(round_up(bytes, std::max(align, least_align)),
                                             align - std::min(align, stack_align));
  return {.local_bytes = bytes, .frame = frame, .depth = frame};
}

/// The library code that is behind a function's locals, where the source shows no array.
std::string origin_of_locals(const Setting& setting, const ptx::Function& function) {
  const ptx::Module& module = *setting.module;
  std::vector<std::string> origins;
  for (const ptx::VariableId id : function.references) {
    // The math library's slow path for trigonometry is the one user of this table.
    if (const ptx::Variable& table = module.variables[id];
        table.name.starts_with("__cudart_i2opi_")) {
      const std::optional<Location> line =
          table.owner == ptx::none && module.functions.size() > 1
              ? std::nullopt
              : ptx::source_line(module, *setting.source, table.first_use);
      origins.push_back(
          formatted("{} belong to the slow path of {}{}, which runs only for very large arguments",
                    table.name.ends_with('f') ? "28 bytes" : "40 bytes",
                    table.name.ends_with('f') ? "sinf, cosf or tanf" : "sin, cos or tan",
                    line ? formatted(" (line {})", line->line) : ""));
    }
  }
  for (const auto& [callee, origin] :
       {std::pair("vprintf", "some bytes hold the arguments of printf"),
        std::pair("__internal_trig_reduction_slowpathd",
                  "4 bytes take a result from the slow path of sin, cos or tan")}) {
    if (std::ranges::any_of(function.calls, [&, name = callee](ptx::FunctionId id) {
          return module.functions[id].name == name;
        })) {
      origins.emplace_back(origin);
    }
  }
  return join(origins, "; ");
}

} // namespace

std::vector<StackUse> measure_stacks(const ptx::Module& module, const CallGraph& graph) {
  enum class State : std::uint8_t { unseen, open, done };
  struct Visit {
    ptx::FunctionId function;
    std::size_t next_call;
  };
  std::vector<StackUse> stacks(module.functions.size());
  std::vector<State> states(module.functions.size(), State::unseen);
  std::vector<Visit> path;
  const auto enter = [&](ptx::FunctionId id) {
    states[id] = State::open;
    stacks[id] = own_frame(module, module.functions[id]);
    path.push_back({id, 0});
  };
  for (ptx::FunctionId root = 0; root < module.functions.size(); ++root) {
    if (states[root] == State::unseen) {
      enter(root);
    }
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::vector<ptx::FunctionId>& calls = module.functions[visit.function].calls;
      if (visit.next_call == calls.size()) {
        states[visit.function] = State::done;
        path.pop_back();
        continue;
      }
      const ptx::FunctionId callee = graph.definition_of(calls[visit.next_call]);
      if (states[callee] == State::unseen) {
        enter(callee); // This call is looked at again once the callee is done.
        continue;
      }
      StackUse& stack = stacks[visit.function];
      if (states[callee] == State::open || stacks[callee].recursion != ptx::none) {
        stack.recursion = states[callee] == State::open ? callee : stacks[callee].recursion;
      } else {
        stack.depth = std::max(stack.depth, saturating_add(stack.frame, stacks[callee].depth));
      }
      ++visit.next_call;
    }
  }
  return stacks;
}

std::vector<Callee> callees_of(const ptx::Module& module, const std::vector<StackUse>& stacks,
                               const Reach& reach) {
  std::vector<Callee> callees;
  callees.reserve(reach.steps.size() - 1);
  for (const Reach::Step& step : std::span(reach.steps).subspan(1)) {
    const ptx::Function& function = module.functions[step.function];
    callees.push_back({.name = std::string(function.name),
                       .local_bytes = function.is_defined()
                                          ? std::optional(stacks[step.function].local_bytes)
                                          : std::nullopt});
  }
  return callees;
}

void lay_out_stack(const Setting& setting, const std::vector<StackUse>& stacks, const Reach& reach,
                   Ledger& ledger) {
  const ptx::Module& module = *setting.module;
  Packer packer(module, *setting.source);
  for (const Reach::Use use : reach.variables) {
    const ptx::Variable& variable = module.variables[use.variable];
    if (variable.space == ptx::Space::local && variable.owner == ptx::none) {
      packer.add(use.variable);
    }
  }
  std::uint64_t deepest_indirect = 0;
  for (const Reach::Step& step : reach.steps) {
    const ptx::Function& function = module.functions[step.function];
    const StackUse& stack = stacks[step.function];
    for (const ptx::VariableId id : locals_of(module, function)) {
      Slot& slot = packer.add(id);
      slot.reason =
          slot.name.starts_with("__local_depot") ? origin_of_locals(setting, function) : "";
    }
    deepest_indirect = std::max(deepest_indirect, step.through_pointer ? stack.depth : 0);
    if (ledger.unbounded_stack.empty() && stack.recursion != ptx::none) {
      ledger.unbounded_stack = bare_name(module.functions[stack.recursion].name) + " is recursive";
    } else if (ledger.unbounded_stack.empty() && function.uses_alloca) {
      ledger.unbounded_stack = bare_name(function.name) + " uses alloca";
    }
  }
  ledger.figures.set(Metric::local_bytes, packer.size());
  ledger.local = packer.take();

  // Whole-program optimised code folds its direct callees' frames into the kernel's.
  const StackUse& own = stacks[reach.steps.front().function];
  ledger.figures.set(Metric::frame_bytes,
                     setting.mode.relocatable || setting.mode.sorted ? own.frame : own.depth);
  ledger.estimates.add(Metric::frame_bytes);
  if (ledger.unbounded_stack.empty()) {
    ledger.figures.set(Metric::stack_bytes, saturating_add(own.depth, deepest_indirect));
    ledger.estimates.add(Metric::stack_bytes);
  }
}

} // namespace ptxres
