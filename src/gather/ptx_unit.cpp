#include "ptxres/gather/halves.h"
#include "ptxres/gather/stored_code.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/support/format.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>

namespace ptxres {
namespace {

/// The architectures that `--log` has for this module's kernels, or else the module's own.
std::vector<Arch> logged_archs(const ptx::Module& module, const Context& context) {
  std::vector<Arch> archs;
  for (const ptx::Function& function : module.functions) {
    for (auto [logged, end] = context.logged_archs.value().equal_range(std::string(function.name));
         logged != end; ++logged) {
      const Arch arch = logged->second.value_or(module.target);
      if (std::ranges::count(archs, arch) == 0 && can_assemble(module.target, arch)) {
        archs.push_back(arch);
      }
    }
  }
  std::ranges::sort(archs, {}, [](Arch arch) { return std::pair(arch.number, arch.suffix); });
  return archs.empty() ? std::vector{module.target} : archs;
}

/// Targets from sm_30 on share a memory model with newer ones, so they can move up to one that the
/// ptxas in use still has.
Arch assemblable_arch(Arch target, const Ptxas* ptxas) {
  const std::optional<Version> release =
      ptxas != nullptr ? parse_version(ptxas->version()) : std::nullopt;
  return release && release->major >= 13 && target.number == 101 ? Arch{110, target.suffix}
         : release && target.number >= 30 && target.number < oldest_arch(*release).number
             ? oldest_arch(*release)
             : target;
}

Evidence ptx_module(const ParsedPtx& ptx, const PtxUnit& unit, const Target& target,
                    MeasuredHalf measured, const Context& context) {
  return module_evidence(
      {.origin = {unit.file.path},
       .arch = target.arch,
       .predicted = predict(ptx, unit.file.path, target, context, {unit.recordings}),
       .measured = std::move(measured),
       .recordings = unit.recordings,
       .role = context.logged_archs ? Role::awaits_log : Role::independent},
      *context.options);
}

Evidence on_its_own(const ParsedPtx& ptx, const PtxUnit& unit, std::optional<Arch> wanted,
                    const Context& context) {
  const ToolOptions& tools = context.options->tools;
  const Arch own = ptx.module.target;
  const Ptxas* const ptxas = wanted || context.options->lint ? nullptr : context.tools->ptxas();
  Target target{wanted.value_or(assemblable_arch(own, ptxas)), unit.ptxas_options};
  std::ranges::copy(tools.ptxas_options, std::back_inserter(target.ptxas_options));
  MeasuredHalf measured;
  if (can_assemble(own, target.arch)) {
    measured = measure_with_ptxas(ptx, unit.file.path, target, context);
  } else {
    measured.log.findings.push_back(
        {.rule = tools.require_ptxas ? Rule::tool_failed : Rule::target_mismatch,
         .message =
             formatted("PTX for {} cannot be assembled for {}, so those figures are predicted only",
                       to_string(own), to_string(target.arch)),
         .location = {.file = unit.file.path}});
  }
  if (ptxas != nullptr && target.arch != own) {
    measured.log.findings.insert(
        measured.log.findings.begin(),
        {.rule = Rule::target_moved,
         .message =
             formatted("ptxas {} has dropped {}, so the figures are for {}; --arch chooses another",
                       ptxas->version(), to_string(own), to_string(target.arch)),
         .location = {.file = unit.file.path}});
  }
  return ptx_module(ptx, unit, target, std::move(measured), context);
}

Evidence cubin_module(const PtxUnit& unit, MeasuredCubin cubin, Role role, const Context& context) {
  return module_evidence({.origin = {unit.cubin.path},
                          .arch = cubin.arch,
                          .measured = std::move(cubin.half),
                          .recordings = unit.recordings,
                          .role = role},
                         *context.options);
}

/// The PTX, for the cubin's target, and then the cubin. Triton writes both at once. Any other cubin
/// can be stale, so ptxas still measures the PTX if it can.
Evidence with_companion(const ParsedPtx& ptx, const PtxUnit& unit, MeasuredCubin cubin,
                        const Context& context) {
  Target target{cubin.arch, context.options->tools.ptxas_options};
  // Recorded options come from the file, so only those that shape the code are passed on.
  append_moving(target.ptxas_options,
                code_shaping_options(split_command(cubin.half.toolchain.options)));
  const bool runs_ptxas =
      !is_from_triton(unit.recordings) &&
      (context.options->tools.require_ptxas || context.tools->ptxas() != nullptr);
  std::vector<Evidence> both;
  both.push_back(ptx_module(ptx, unit, target,
                            runs_ptxas ? measure_with_ptxas(ptx, unit.file.path, target, context)
                                       : MeasuredHalf(),
                            context));
  both.push_back(cubin_module(unit, std::move(cubin), Role::companion, context));
  return concatenated(std::move(both));
}

} // namespace

Evidence evidence_of(const PtxUnit& unit, const Context& context) {
  const ParsedPtx ptx(unit.file.path, load(unit.file), *context.options);
  const Arch own = ptx.module.target;
  const std::optional<Arch> wanted =
      !unit.arch                 ? std::nullopt
      : selects(*unit.arch, own) ? std::optional(own)
      : own.suffix == 'a' && can_assemble(own, {unit.arch->number, 'a'})
          ? std::optional(Arch{unit.arch->number, 'a'})
          : unit.arch;
  std::vector<Evidence> parts;
  std::optional<MeasuredCubin> cubin;
  try {
    cubin = unit.cubin.path.empty() ? std::nullopt : std::optional(measure_cubin(load(unit.cubin)));
  } catch (const Error& error) {
    parts.push_back({.observations = {finding_of(error, unit.cubin.path)}});
  }
  if (cubin && unit.arch && !selects(*unit.arch, cubin->arch)) {
    cubin.reset();
  }
  if (const Selection& selection = context.options->selection;
      wanted && !can_assemble(own, *wanted) && !filters_in(selection, unit.arch.value())) {
    // It stands for a named GPU, which cannot compile this PTX.
    parts.push_back(rowless_kernels(ptx.module, {unit.file.path}, selection));
  } else if (context.logged_archs) {
    for (const Arch arch : wanted ? std::vector{*wanted} : logged_archs(ptx.module, context)) {
      parts.push_back(
          ptx_module(ptx, unit, {arch, context.options->tools.ptxas_options}, {}, context));
    }
  } else if (cubin && cubin->arch.number >= own.number) {
    return with_companion(ptx, unit, std::move(*cubin), context);
  } else {
    parts.push_back(on_its_own(ptx, unit, wanted, context));
  }
  if (cubin) {
    parts.push_back(cubin_module(unit, std::move(*cubin), Role::independent, context));
  }
  return concatenated(std::move(parts));
}

} // namespace ptxres
