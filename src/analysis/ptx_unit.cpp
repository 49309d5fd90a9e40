#include "ptxres/analysis/units.h"
#include "ptxres/binary/cubin.h"
#include "ptxres/support/format.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"
#include "ptxres/toolchain/command_line.h"
#include "ptxres/toolchain/log_figures.h"

#include <algorithm>
#include <filesystem>

namespace ptxres {
namespace {

/// The architectures that `--log` has for this module's kernels, or else the module's own.
std::vector<Arch> logged_archs(const ptx::Module& module, const UnitContext& context) {
  std::vector<Arch> archs;
  for (const ptx::Function& function : module.functions) {
    for (auto [row, end] = context.logged.value().equal_range(function.name); row != end; ++row) {
      const Arch arch = row->second->arch.value_or(module.target);
      if (std::ranges::count(archs, arch) == 0 && can_assemble(module.target, arch)) {
        archs.push_back(arch);
      }
    }
  }
  std::ranges::sort(archs, {}, [](Arch arch) { return std::pair(arch.number, arch.suffix); });
  return archs.empty() ? std::vector{module.target} : archs;
}

void measure_from_log(ModuleFacts& facts, Arch arch, const UnitContext& context) {
  for (const ptx::Function& entry : facts.ptx->module.functions) {
    std::vector<MeasuredKernel> matches;
    for (auto [row, end] = context.logged.value().equal_range(entry.name); row != end; ++row) {
      const Kernel& logged = *row->second;
      if (logged.measured && (!logged.arch || selects(arch, *logged.arch))) {
        matches.push_back({logged.name, logged.arch, *logged.measured});
      }
    }
    const bool agree = std::ranges::all_of(matches, [&](const MeasuredKernel& match) {
      return match.measurement.figures == matches.front().measurement.figures;
    });
    if (!matches.empty() && agree) {
      if (!matches.front().arch) {
        assume_arch(matches.front(), arch);
      }
      facts.measured.kernels.push_back(std::move(matches.front()));
    } else if (entry.is_entry && entry.is_defined()) {
      facts.measured.findings.push_back(
          {.rule = context.options->tools.require_ptxas ? Rule::unknown_figure : Rule::unattributed,
           .message =
               formatted("the log has {} for it on {}",
                         matches.empty() ? "no figures" : "several different sets of figures",
                         to_string(arch)),
           .kernel = std::string(entry.name)});
    }
  }
}

/// Adds the PTX together with the cubin beside it, if that is for the architecture wanted and was
/// made from it. A stale or unrelated cubin gets rows of its own instead.
bool add_with_cubin(ModuleFacts facts, const PtxUnit& unit, const UnitContext& context,
                    Analysis& out) {
  ModuleFacts alone{.info = {.path = unit.cubin_path}};
  try {
    take_cubin(alone, read_file(unit.cubin_path));
  } catch (const Error& error) {
    out.report.findings.push_back(finding_of(error, unit.cubin_path));
    return false;
  }
  if (unit.arch && !selects(*unit.arch, alone.info.arch.value_or(Arch{}))) {
    return false;
  }
  take_cubin(facts, alone.cubin);
  append_moving(facts.ptxas_options, split_command(facts.info.toolchain.options));
  Analysis trial;
  add_module(facts, context, trial);
  const bool agree =
      std::ranges::all_of(
          trial.report.kernels,
          [](const Kernel& kernel) { return kernel.predicted && kernel.measured; }) &&
      std::ranges::count(trial.report.findings, Rule::prediction_mismatch, &Finding::rule) == 0;
  add_module(std::move(agree ? facts : alone), context, out);
  return agree;
}

/// Targets from sm_30 on share a memory model with newer ones, so they can move up to one that the
/// ptxas in use still has.
Arch assemblable_arch(const ModuleFacts& facts, const UnitContext& context, Analysis& out) {
  const Arch target = facts.ptx->module.target;
  const Ptxas* const ptxas = context.options->lint ? nullptr : context.tools->ptxas();
  const std::optional<Version> release =
      ptxas != nullptr ? parse_version(ptxas->version()) : std::nullopt;
  if (!release || target.number < 30 || target.number >= oldest_arch(*release).number) {
    return target;
  }
  out.report.findings.push_back(
      {.rule = Rule::target_moved,
       .message =
           formatted("ptxas {} has dropped {}, so the figures are for {}; --arch chooses another",
                     ptxas->version(), to_string(target), to_string(oldest_arch(*release))),
       .location = {.file = facts.info.path}});
  return oldest_arch(*release);
}

std::string compiler_for(const CompileCommand& unit, const ToolOptions& tools) {
  if (tools.forbidden) {
    throw Error(
        "CUDA source needs nvcc, and --static starts no program; give its PTX or its object file");
  }
  const std::string recorded =
      contains(unit.compiler, "/")
          ? (std::filesystem::path(unit.directory) / unit.compiler).string()
          : "";
  const std::string chosen = tools.nvcc.empty() ? recorded : tools.nvcc;
  const std::optional<Tool> nvcc = locate_tool("nvcc", chosen);
  if (!nvcc) {
    throw Error(missing_tool_message("nvcc", chosen));
  }
  return nvcc->path;
}

} // namespace

void analyse_unit(const PtxUnit& unit, const UnitContext& context, Analysis& out) {
  const ParsedPtx ptx(unit.file.path, load(unit.file), *context.options);
  const Arch target = ptx.module.target;
  ModuleFacts facts{.info = {.path = unit.file.path,
                             .arch = unit.arch && selects(*unit.arch, target) ? target : unit.arch},
                    .ptx = &ptx,
                    .ptxas_options = context.options->tools.ptxas_options,
                    .triton = unit.triton};
  if (context.logged) {
    for (const Arch arch :
         facts.info.arch ? std::vector{*facts.info.arch} : logged_archs(ptx.module, context)) {
      ModuleFacts logged = facts;
      logged.info.arch = arch;
      measure_from_log(logged, arch, context);
      add_module(std::move(logged), context, out);
    }
    return;
  }
  if (!unit.cubin_path.empty() && add_with_cubin(facts, unit, context, out)) {
    return;
  }
  const Arch arch = facts.info.arch ? *facts.info.arch : assemblable_arch(facts, context, out);
  facts.info.arch = arch;
  if (can_assemble(target, arch)) {
    measure_with_ptxas(facts, context, out);
  } else {
    out.report.findings.push_back(
        {.rule = context.options->tools.require_ptxas ? Rule::tool_failed : Rule::target_mismatch,
         .message =
             formatted("PTX for {} cannot be assembled for {}, so those figures are predicted only",
                       to_string(target), to_string(arch)),
         .location = {.file = unit.file.path}});
  }
  add_module(std::move(facts), context, out);
}

void analyse_unit(const CompileCommand& unit, const UnitContext& context, Analysis& out) {
  const AnalysisOptions& options = *context.options;
  CompileCommand command = unit;
  for (const std::string& option : options.tools.ptxas_options) {
    command.flags.insert(command.flags.end(), {"-Xptxas", option});
  }
  if (options.line_info && std::ranges::count(command.flags, "-G") == 0) {
    command.flags.emplace_back("-lineinfo");
  }
  Compilation compilation =
      compile(command, compiler_for(unit, options.tools), options.tools.time_limit);
  append_moving(out.report.findings, std::move(compilation.findings));
  for (CompiledTarget& target : compilation.targets) {
    const ParsedPtx ptx(target.name, target.ptx, options);
    const Arch arch = target.arch.value_or(ptx.module.target);
    ModuleFacts facts{.info = {.path = unit.path, .arch = arch},
                      .ptx = &ptx,
                      .ptxas_options = std::move(target.ptxas_options)};
    if (!selects_arch(options, arch)) {
      continue;
    }
    if (target.assembly) {
      facts.info.toolchain = {
          "ptxas",
          target.assembly->cubin.bytes.empty()
              ? ""
              : read_cubin(ByteView(target.assembly->cubin.bytes)).toolchain.version,
          join(facts.ptxas_options, " ")};
      take_assembly(facts, std::move(*target.assembly), context, out);
    } else {
      measure_with_ptxas(facts, context, out);
    }
    add_module(std::move(facts), context, out);
  }
}

} // namespace ptxres
