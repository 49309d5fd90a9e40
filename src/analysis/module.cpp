#include "ptxres/account/account.h"
#include "ptxres/analysis/join.h"
#include "ptxres/analysis/units.h"
#include "ptxres/lint/lint.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/sequence.h"

#include <algorithm>
#include <unordered_set>

namespace ptxres {
namespace {

Kernel row_for(const ModuleInfo& info, std::string_view name) {
  return {.name = std::string(name),
          .demangled = demangle(name),
          .path = info.path,
          .arch = info.arch,
          .location = {.file = info.path}};
}

std::vector<Kernel> predicted_rows(ModuleFacts& facts, const AnalysisOptions& options) {
  const auto& [source, module] = *facts.ptx;
  const Arch arch = facts.info.arch.value_or(module.target);
  // Lint judges a function's accesses by where every kernel puts their variables.
  const auto wanted = [&](std::string_view name) {
    return options.lint || options.kernel_globs.empty() ||
           selects_kernel(options, name, demangle(name));
  };
  Accounts accounts = account(module, source, arch, mode_of(facts.ptxas_options), wanted);
  if (options.lint) {
    append_moving(accounts.findings, lint({&module, &source, &accounts, arch}));
  }
  append_moving(facts.measured.findings, std::move(accounts.findings));
  facts.info.ptx_version = module.version;
  facts.info.ledger = std::move(accounts.module);

  std::vector<Kernel> rows;
  rows.reserve(accounts.kernels.size());
  for (KernelAccount& account : accounts.kernels) {
    const ptx::Function& entry = module.functions[account.entry];
    Kernel& kernel = rows.emplace_back(row_for(facts.info, entry.name));
    kernel.target = module.target;
    kernel.internal = entry.linkage == ptx::Linkage::internal && module.version >= Version{3, 1};
    kernel.bounds = entry.bounds;
    kernel.predicted = std::move(account.ledger);
    kernel.callees = std::move(account.callees);
    if (std::optional<Location> line = ptx::source_line(module, source, entry.first_loc)) {
      kernel.location = {std::move(line->file), line->line};
    } else if (source.name() == facts.info.path) {
      kernel.location.line = source.line_of(entry.offset);
    }
  }
  return rows;
}

/// Where functions are compiled on their own, only the PTX says which of them a kernel calls.
void adopt_loose_functions(Kernel& kernel,
                           const std::unordered_map<std::string_view, const Callee*>& loose) {
  if (loose.empty() || !kernel.predicted || !kernel.measured) {
    return;
  }
  kernel.measured->callee_spills_unknown = false;
  for (const Callee& callee : kernel.callees) {
    const auto found = loose.find(callee.name);
    if (found != loose.end() &&
        std::ranges::count(kernel.measured->callees, callee.name, &Callee::name) == 0) {
      kernel.measured->callees.push_back(*found->second);
    }
  }
}

void add_measurements(ModuleFacts& facts, std::vector<Kernel>& rows) {
  if (facts.measured.kernels.empty()) {
    return;
  }
  std::unordered_map<std::string, std::size_t> predicted;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    predicted.emplace(rows[row].name, row);
  }
  std::unordered_map<std::string_view, const Callee*> loose;
  for (const Callee& function : facts.measured.loose_functions) {
    loose.emplace(function.name, &function);
  }
  rows.reserve(facts.measured.kernels.size());
  for (MeasuredKernel& measured : facts.measured.kernels) {
    const auto known = predicted.find(measured.name);
    Kernel& kernel = known == predicted.end()
                         ? rows.emplace_back(row_for(facts.info, measured.name))
                         : rows[known->second];
    if (!kernel.predicted) {
      kernel.internal = measured.internal;
      kernel.bounds = measured.bounds;
    }
    kernel.measured = std::move(measured.measurement);
    adopt_loose_functions(kernel, loose);
  }
}

/// Ties each finding to its kernel's row, and drops those about code that is not selected.
void add_findings(std::vector<Finding> findings, std::size_t first_row,
                  const AnalysisOptions& options, Report& report) {
  std::unordered_map<std::string_view, std::size_t> rows;
  std::unordered_set<std::string_view> callees;
  for (std::size_t row = first_row; row < report.kernels.size() && !findings.empty(); ++row) {
    rows.emplace(report.kernels[row].name, row);
    for (const Callee& callee : report.kernels[row].callees) {
      callees.insert(callee.name);
    }
  }
  for (Finding& finding : findings) {
    if (const auto row = rows.find(finding.kernel); row != rows.end()) {
      finding.row = row->second;
      if (finding.location.line == 0) {
        finding.location = report.kernels[row->second].location;
      }
    }
    const bool selected = finding.kernel.empty() || finding.row ||
                          callees.contains(finding.kernel) ||
                          selects_kernel(options, finding.kernel, demangle(finding.kernel));
    const bool repeats_row = finding.row && finding.rule == Rule::unbounded_stack;
    if (selected && !repeats_row) {
      report.findings.push_back(std::move(finding));
    }
  }
}

} // namespace

ParsedPtx::ParsedPtx(std::string name, const Buffer& bytes, const AnalysisOptions& options)
    : source(std::move(name), bytes),
      module(ptx::parse(source,
                        options.lint ? ptx::Detail::instructions : ptx::Detail::declarations)) {}

void add_module(ModuleFacts facts, const UnitContext& context, Analysis& out) {
  const AnalysisOptions& options = *context.options;
  Report& report = out.report;
  std::vector<Kernel> rows =
      facts.ptx != nullptr ? predicted_rows(facts, options) : std::vector<Kernel>();
  add_measurements(facts, rows);
  if (facts.info.arch && !is_known(*facts.info.arch)) {
    report.findings.push_back(unknown_arch_finding(*facts.info.arch));
  }
  std::erase_if(rows, [&](const Kernel& kernel) {
    return !selects_kernel(options, kernel.name, kernel.demangled);
  });
  const std::size_t first_row = report.kernels.size();
  append_moving(report.kernels, std::move(rows));
  for (std::size_t row = first_row; row < report.kernels.size(); ++row) {
    Kernel& kernel = report.kernels[row];
    kernel.module = report.modules.size();
    reconcile(kernel);
    kernel.limits = limits_for(kernel, facts.info);
    if (facts.triton) {
      set_dynamic_shared(kernel, facts.triton->dynamic_shared_bytes);
      // Warp specialisation launches more warps than the metadata names.
      kernel.block = kernel.bounds.required.value_or(facts.triton->block);
    }
    add_row_findings(report, row);
  }
  add_findings(std::move(facts.measured.findings), first_row, options, report);
  report.modules.push_back(std::move(facts.info));
  if (options.keep_artifacts) {
    out.artifacts.resize(report.modules.size());
    out.artifacts.back() = {
        facts.ptx != nullptr ? facts.ptx->source.buffer() : Buffer(), std::move(facts.cubin),
        facts.ptx != nullptr ? facts.ptx->source.name() : "", std::move(facts.ptxas_options)};
  }
}

} // namespace ptxres
