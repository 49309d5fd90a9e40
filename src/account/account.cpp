#include "ptxres/account/account.h"

#include "ptxres/account/allocations.h"
#include "ptxres/account/dynamic.h"
#include "ptxres/account/spaces.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"

#include <algorithm>

namespace ptxres {
namespace {

bool is_of_other_file(const ptx::Function& function) {
  return !function.is_defined() && function.alias_of == ptx::none && !is_system_call(function.name);
}

/// The figures that are sums or maxima over what the entry reaches, with no layout.
void tally(const ptx::Module& module, const Reach& reach, bool is_relocatable, Ledger& ledger) {
  std::uint64_t barriers = 0;
  for (const Reach::Step& step : reach.steps) {
    const ptx::Function& function = module.functions[step.function];
    barriers = std::max<std::uint64_t>(barriers, function.barriers);
    ledger.spills_to_shared |= function.spills_to_shared;
    ledger.calls_other_file |=
        is_of_other_file(function) || (function.uses_function_pointers && is_relocatable);
  }
  std::uint64_t constants = 0;
  for (const Reach::Use use : reach.variables) {
    const ptx::Variable& variable = module.variables[use.variable];
    if (variable.space == ptx::Space::constant && variable.referenced) {
      constants = saturating_add(constants, variable.size);
    }
  }
  ledger.figures.set(Metric::const_referenced_bytes, constants);
  ledger.figures.set(Metric::barriers, barriers);
  ledger.estimates.add(Metric::barriers); // ptxas counts them after it has optimised.
  ledger.virtual_registers = module.functions[reach.steps.front().function].virtual_registers;
}

std::vector<ptx::FunctionId> entries_of(const ptx::Module& module) {
  std::vector<ptx::FunctionId> entries;
  for (ptx::FunctionId id = 0; id < module.functions.size(); ++id) {
    if (module.functions[id].is_entry && module.functions[id].is_defined()) {
      entries.push_back(id);
    }
  }
  std::ranges::sort(entries, {}, [&](ptx::FunctionId id) { return module.functions[id].body; });
  return entries;
}

/// A report lists what each kernel reaches, so its size can be the square of the module's.
void refuse_excess(const Setting& setting, CallGraph& graph,
                   std::span<const ptx::FunctionId> entries) {
  const ptx::Module& module = *setting.module;
  if (entries.size() * (module.functions.size() + module.variables.size()) <=
      limits::reached_items) {
    return;
  }
  std::size_t items = 0;
  for (const ptx::FunctionId entry : entries) {
    const Reach reach = graph.reach(entry);
    items += reach.steps.size() + reach.variables.size();
    if (items > limits::reached_items) {
      throw setting.source->error_at(
          module.functions[entry].offset,
          formatted("with this kernel, the report would list more than {} callees and variables; "
                    "choose fewer kernels with --kernel",
                    limits::reached_items));
    }
  }
}

void survey_variables(const ptx::Module& module, const SourceText& source, Accounts& accounts) {
  for (const ptx::Variable& variable : module.variables) {
    if (variable.space == ptx::Space::shared && variable.owner == ptx::none &&
        !variable.referenced && !variable.unsized) {
      accounts.module.unused_shared.emplace_back(variable.name);
    } else if (variable.space == ptx::Space::global && variable.size >= global_size_modulus) {
      accounts.findings.push_back(
          {.rule = Rule::size_wraps,
           .message = formatted(
               "{} is {} bytes, but ptxas keeps 32 bits of a global's size and allocates {}",
               variable.name, variable.size, variable.size % global_size_modulus),
           .location = {source.name(), source.line_of(variable.offset)}});
    }
  }
}

} // namespace

Accounts account(const ptx::Module& module, const SourceText& source, Arch arch, LayoutMode mode,
                 const std::function<bool(std::string_view)>& wanted) {
  mode.debug |= module.debug;
  mode.sorted |= module.debug;
  const Setting setting{&module, &source, traits_of(arch).memory, mode};
  Accounts accounts{
      .module = {.constants = lay_out_constants(setting), .globals = lay_out_globals(setting)}};
  survey_variables(module, source, accounts);
  const std::uint64_t global_bytes = size_of(accounts.module.globals);

  CallGraph graph(module);
  std::vector<ptx::FunctionId> entries = entries_of(module);
  std::erase_if(entries,
                [&](ptx::FunctionId id) { return wanted && !wanted(module.functions[id].name); });
  refuse_excess(setting, graph, entries);
  const ParamPlan param_plan = plan_params(setting);
  const SharedPlan shared_plan = plan_shared(setting, graph);
  const std::vector<StackUse> stacks = measure_stacks(module, graph);
  DynamicUsers dynamic_users(module, source);
  // Only a link can supply a function that the module declares and does not define.
  const bool is_relocatable =
      setting.mode.relocatable || std::ranges::any_of(module.functions, is_of_other_file);
  const std::uint64_t data_bytes = data_bytes_of(accounts.module.globals);

  accounts.kernels.reserve(entries.size());
  for (const ptx::FunctionId entry : entries) {
    KernelAccount& kernel =
        accounts.kernels.emplace_back(KernelAccount{.entry = entry, .reach = graph.reach(entry)});
    const Reach& reach = kernel.reach;
    Ledger& ledger = kernel.ledger;
    kernel.callees = callees_of(module, stacks, reach);
    ledger.figures.set(Metric::const_bytes, size_of(accounts.module.constants));
    ledger.figures.set(Metric::global_bytes, global_bytes);
    ledger.figures.set(Metric::global_data_bytes, data_bytes);
    if (global_bytes >= global_size_modulus || !accounts.findings.empty()) {
      ledger.estimates.add(Metric::global_bytes);
    }
    tally(module, reach, is_relocatable, ledger);
    lay_out_params(setting, param_plan, reach, ledger);
    lay_out_shared(setting, shared_plan, reach, ledger);
    lay_out_stack(setting, stacks, reach, ledger);
    note_allocations(module, source, reach, ledger);
    if (!dynamic_users.includes(reach)) {
      ledger.figures.set(Metric::dynamic_shared_bytes, 0);
      ledger.figures.set(Metric::dynamic_shared_min_bytes, 0);
      ledger.figures.set(Metric::dynamic_shared_likely_bytes, 0);
      ledger.figures.set(Metric::dynamic_shared_max_bytes, 0);
    }
    ledger.figures.set(Metric::total_shared_bytes, ledger.figures[Metric::shared_bytes]);
  }
  return accounts;
}

} // namespace ptxres
