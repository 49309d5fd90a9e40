#include "ptxres/binary/cubin.h"
#include "ptxres/binary/host.h"
#include "ptxres/gather/halves.h"
#include "ptxres/gather/stored_code.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>
#include <set>

namespace ptxres {
namespace {

std::string compiler_for(const CompileCommand& unit, const ToolOptions& tools) {
  if (tools.forbidden) {
    throw Error(
        "CUDA source needs nvcc, and --static starts no program; give its PTX or its object file");
  }
  const std::string recorded =
      contains_any(unit.compiler, {"/", "\\"})
          ? (std::filesystem::path(unit.directory) / unit.compiler).string()
          : "";
  const std::string chosen = tools.nvcc.empty() ? recorded : tools.nvcc;
  const std::optional<Tool> nvcc = locate_tool("nvcc", chosen);
  if (!nvcc) {
    throw Error(missing_tool_message("nvcc", chosen));
  }
  return nvcc->path;
}

Evidence target_evidence(const ParsedPtx& ptx, CompiledTarget compiled, const std::string& path,
                         const HostView& host, const Context& context) {
  const GatherOptions& options = *context.options;
  const Target target{compiled.arch.value_or(ptx.module.target), std::move(compiled.ptxas_options)};
  if (!selects_arch(options.selection, target.arch)) {
    return rowless_kernels(ptx.module, {path}, options.selection);
  }
  Halves halves{.origin = {path},
                .arch = target.arch,
                .predicted = predict(ptx, path, target, context, {.host = host})};
  if (compiled.assembly) {
    const std::string_view cubin = compiled.assembly->cubin.bytes;
    Toolchain toolchain{"ptxas", cubin.empty() ? "" : read_cubin(ByteView(cubin)).toolchain.version,
                        join(target.ptxas_options, " ")};
    halves.measured =
        measured_by(std::move(*compiled.assembly), std::move(toolchain), path, options.tools);
  } else {
    halves.measured = measure_with_ptxas(ptx, path, target, context);
  }
  return with_host_launches(module_evidence(std::move(halves), options), host);
}

/// nvcc's own targets, and its PTX as the drivers of the named GPUs would compile it.
Evidence compiled_evidence(const Compilation& compilation, const std::string& path,
                           const HostView& host, const Context& context) {
  const GatherOptions& options = *context.options;
  const DeviceCode fatbin =
      compilation.object.bytes.empty()
          ? read_fatbins(ByteView(compilation.fatbin.bytes), false, compilation.fatbin)
          : read_host_file(ByteView(compilation.object.bytes), compilation.object);
  const std::vector<GpuCode> code =
      fatbin.fatbins.empty() ? std::vector<GpuCode>() : code_in(fatbin.fatbins.front().images);
  std::vector<Evidence> parts;
  std::set<unsigned> compiled_for;
  for (const CompiledTarget& target : compilation.targets) {
    const ParsedPtx ptx(target.name, target.ptx, options);
    for (const Gpu& gpu : options.selection.gpus) {
      const GpuCode* const chosen = code_for(gpu.arch, code);
      if (chosen != nullptr && chosen->is_ptx && chosen->arch == ptx.module.target &&
          chosen->arch.number != gpu.arch.number && compiled_for.insert(gpu.arch.number).second) {
        const Arch arch{gpu.arch.number, chosen->arch.suffix};
        parts.push_back(target_evidence(ptx, {.ptxas_options = target.ptxas_options, .arch = arch},
                                        path, host, context));
      }
    }
    parts.push_back(target_evidence(ptx, target, path, host, context));
  }
  return with_code(concatenated(std::move(parts)), code);
}

} // namespace

Evidence evidence_of(const CompileCommand& unit, const Context& context) {
  const GatherOptions& options = *context.options;
  CompileCommand command = unit;
  for (const std::string& option : options.tools.ptxas_options) {
    command.flags.insert(command.flags.end(), {"-Xptxas", option});
  }
  if ((options.line_info || options.source_lines) && std::ranges::count(command.flags, "-G") == 0) {
    command.flags.emplace_back("-lineinfo");
  }
  Compilation compilation =
      compile(command, compiler_for(unit, options.tools), options.tools.time_limit, options.infer);
  HostCode host_code(ByteView(compilation.object.bytes), compilation.object);
  const HostView host{.code = compilation.object.bytes.empty() ? nullptr : &host_code};
  std::vector<Evidence> parts{{.observations = std::move(compilation.findings),
                               .omissions = std::move(compilation.omissions)}};
  parts.push_back(compiled_evidence(compilation, unit.path, host, context));
  const Buffer& tiles = compilation.tile_fatbin;
  DeviceCode code = read_fatbins(ByteView(tiles.bytes), false, tiles);
  if (!code.damage.empty()) {
    throw Error("nvcc wrote a damaged fatbin of Tile kernels: " + code.damage.front());
  }
  for (Fatbin& fatbin : code.fatbins) {
    parts.push_back(evidence_of(BinaryUnit{{unit.path}, tiles, std::move(fatbin)}, context));
  }
  return concatenated(std::move(parts));
}

} // namespace ptxres
