#include "ptxres/account/account.h"
#include "ptxres/analysis/join.h"
#include "ptxres/analysis/units.h"
#include "ptxres/binary/cubin.h"
#include "ptxres/lint/lint.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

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
  Accounts accounts = account(module, source, arch, mode_of(facts.ptxas_options));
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
  for (const Callee& callee : kernel.predicted->callees) {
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

bool has_selected_kernel(const ptx::Module& module, const AnalysisOptions& options) {
  return options.kernel_globs.empty() ||
         std::ranges::any_of(module.functions, [&](const ptx::Function& function) {
           return function.is_entry &&
                  selects_kernel(options, function.name, demangle(function.name));
         });
}

void report_no_ptxas(std::string message, Location location, const UnitContext& context,
                     Analysis& out) {
  const bool required = context.options->tools.require_ptxas;
  out.report.findings.push_back(
      {.rule = required ? Rule::tool_failed : Rule::ptxas_unavailable,
       .message = std::move(message) + (required ? "" : "; showing predicted figures only"),
       .location = std::move(location)});
}

bool needs_linking(const Assembly& assembly) {
  return assembly.outcome == Outcome::rejected &&
         std::ranges::any_of(assembly.log.findings, [](const Finding& finding) {
           return finding.severity == Severity::error &&
                  contains(finding.message, "Unresolved extern");
         });
}

} // namespace

ParsedPtx::ParsedPtx(std::string name, const Buffer& bytes, const AnalysisOptions& options)
    : source(std::move(name), bytes),
      module(ptx::parse(source,
                        options.lint ? ptx::Detail::instructions : ptx::Detail::declarations)) {}

void take_assembly(ModuleFacts& facts, Assembly assembly, const UnitContext& context,
                   Analysis& out) {
  if (assembly.outcome == Outcome::unsupported) {
    report_no_ptxas(std::move(assembly.reason), {.file = facts.info.path}, context, out);
  } else if (assembly.outcome == Outcome::failed) {
    out.report.findings.push_back({.rule = Rule::tool_failed,
                                   .message = std::move(assembly.reason),
                                   .location = {.file = facts.info.path}});
  }
  facts.measured = std::move(assembly.log);
  facts.cubin = std::move(assembly.cubin);
}

void take_cubin(ModuleFacts& facts, const Buffer& cubin, std::uint64_t file_offset) {
  Cubin read = read_cubin(ByteView(cubin.bytes, file_offset));
  facts.info.arch =
      facts.info.arch && facts.info.arch->number == read.arch.number && read.arch.suffix == 0
          ? facts.info.arch
          : read.arch;
  facts.info.toolchain = std::move(read.toolchain);
  facts.measured.kernels = std::move(read.kernels);
  facts.cubin = cubin;
}

void measure_with_ptxas(ModuleFacts& facts, const UnitContext& context, Analysis& out) {
  const AnalysisOptions& options = *context.options;
  const auto& [source, module] = *facts.ptx;
  const Arch arch = facts.info.arch.value_or(module.target);
  if (options.tools.forbidden || options.lint || !has_selected_kernel(module, options)) {
    return;
  }
  const Ptxas* const ptxas = context.tools->ptxas();
  if (ptxas == nullptr) {
    report_no_ptxas(missing_tool_message("ptxas", options.tools.ptxas), {}, context, out);
    return;
  }
  const std::optional<Version> release = parse_version(ptxas->version());
  if (release && arch.number < oldest_arch(*release).number) {
    report_no_ptxas(
        formatted("ptxas {} no longer assembles for {}", ptxas->version(), to_string(arch)),
        {.file = facts.info.path}, context, out);
    return;
  }
  std::vector<std::string> flags = facts.ptxas_options;
  if (options.line_info && !module.debug && !mode_of(flags).sorted) {
    flags.emplace_back("--generate-line-info");
  }
  Assembly assembly = ptxas->assemble(source.text(), source.name(), arch, flags);
  if (needs_linking(assembly)) {
    flags.emplace_back("--compile-only");
    assembly = ptxas->assemble(source.text(), source.name(), arch, flags);
    assembly.log.findings.push_back({.rule = Rule::toolchain_note,
                                     .message = "it needs symbols from other modules, so it was "
                                                "assembled with -c and its figures are provisional",
                                     .location = {.file = facts.info.path}});
  }
  const bool has_entries = std::ranges::any_of(module.functions, [](const ptx::Function& function) {
    return function.is_entry && function.is_defined();
  });
  if (assembly.outcome == Outcome::assembled && assembly.log.kernels.empty() && has_entries) {
    assembly = {.reason = "ptxas succeeded, but printed no figures"};
  }
  if (assembly.outcome != Outcome::unsupported) {
    facts.info.toolchain = {"ptxas", ptxas->version(), join(flags, " ")};
  }
  take_assembly(facts, std::move(assembly), context, out);
}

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
