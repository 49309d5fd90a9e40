#include "ptxres/account/mode.h"
#include "ptxres/binary/cubin.h"
#include "ptxres/gather/halves.h"
#include "ptxres/gather/parts.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

MeasuredHalf without_ptxas(const std::string& why, Location location, const ToolOptions& tools) {
  return {
      .log = {.findings = {
                  {.rule = tools.require_ptxas ? Rule::tool_failed : Rule::ptxas_unavailable,
                   .message = why + (tools.require_ptxas ? "" : "; showing predicted figures only"),
                   .location = std::move(location)}}}};
}

bool needs_linking(const Assembly& assembly) {
  return assembly.outcome == AssemblyResult::rejected &&
         std::ranges::count(assembly.log.findings, ToolFault::needs_link, &Finding::fault) != 0;
}

MeasuredHalf run_ptxas(const Ptxas& ptxas, const ParsedPtx& ptx, const std::string& path,
                       const Target& target, const Context& context) {
  const GatherOptions& options = *context.options;
  const auto& [source, module] = ptx;
  std::vector<std::string> flags = target.ptxas_options;
  if (options.line_info && !module.debug && !mode_of(flags).sorted) {
    flags.emplace_back("--generate-line-info");
  }
  std::optional<Assembly> parts = assemble_in_parts(ptxas, ptx, {target.arch, flags}, context);
  const bool is_whole = !parts;
  Assembly assembly = is_whole
                          ? ptxas.assemble({source.buffer(), target.arch, flags}, source.name())
                          : std::move(*parts);
  if (needs_linking(assembly)) {
    flags.emplace_back("--compile-only");
    assembly = ptxas.assemble({source.buffer(), target.arch, flags}, source.name());
    assembly.log.findings.push_back({.rule = Rule::toolchain_note,
                                     .message = "it needs symbols from other modules, so it was "
                                                "assembled with -c and its figures are provisional",
                                     .location = {.file = path}});
  }
  const bool has_entries = std::ranges::any_of(module.functions, [](const ptx::Function& function) {
    return function.is_entry && function.is_defined();
  });
  if (is_whole && has_entries && assembly.outcome == AssemblyResult::assembled &&
      assembly.log.kernels.empty()) {
    assembly = {.reason = "ptxas succeeded, but printed no figures"};
  }
  return measured_by(std::move(assembly), {"ptxas", ptxas.version(), join(flags, " ")}, path,
                     options.tools);
}

} // namespace

MeasuredHalf measured_by(Assembly assembly, Toolchain toolchain, const std::string& path,
                         const ToolOptions& tools) {
  if (assembly.outcome == AssemblyResult::unsupported) {
    return without_ptxas(assembly.reason, {.file = path}, tools);
  }
  if (assembly.outcome == AssemblyResult::failed) {
    assembly.log.findings.push_back({.rule = Rule::tool_failed,
                                     .message = std::move(assembly.reason),
                                     .location = {.file = path}});
  }
  return {std::move(toolchain), std::move(assembly.log), std::move(assembly.cubin)};
}

MeasuredCubin measure_cubin(const Buffer& cubin, std::uint64_t file_offset) {
  Cubin read = read_cubin(ByteView(cubin.bytes, file_offset));
  return {read.arch, {std::move(read.toolchain), {.kernels = std::move(read.kernels)}, cubin}};
}

MeasuredHalf measure_with_ptxas(const ParsedPtx& ptx, const std::string& path, const Target& target,
                                const Context& context) {
  const GatherOptions& options = *context.options;
  const bool has_work =
      options.selection.kernel_globs.empty() ||
      std::ranges::any_of(ptx.module.functions, [&](const ptx::Function& function) {
        return function.is_entry && selects_kernel(options.selection, function.name);
      });
  if (options.tools.forbidden || options.lint || !options.assembles || !has_work) {
    return {};
  }
  const Ptxas* const ptxas = context.tools->ptxas();
  if (ptxas == nullptr) {
    return without_ptxas(missing_tool_message("ptxas", options.tools.ptxas), {}, options.tools);
  }
  if (const std::optional<Version> release = parse_version(ptxas->version());
      release && target.arch.number < oldest_arch(*release).number) {
    return without_ptxas(
        formatted("ptxas {} no longer assembles for {}", ptxas->version(), to_string(target.arch)),
        {.file = path}, options.tools);
  }
  return run_ptxas(*ptxas, ptx, path, target, context);
}

} // namespace ptxres
