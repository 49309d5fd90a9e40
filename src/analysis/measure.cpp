#include "ptxres/analysis/units.h"

#include "ptxres/account/mode.h"
#include "ptxres/binary/cubin.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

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

} // namespace ptxres
