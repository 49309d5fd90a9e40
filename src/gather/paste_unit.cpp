#include "ptxres/gather/halves.h"
#include "ptxres/logs/log_figures.h"
#include "ptxres/logs/paste.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

/// Takes from `logged` one measurement of each of the module's kernels, for each architecture.
std::map<std::string, Log> take_measurements(const ptx::Module& module,
                                             std::vector<MeasuredKernel>& logged) {
  std::set<std::string_view> entries;
  for (const ptx::Function& function : module.functions) {
    if (function.is_entry) {
      entries.insert(function.name);
    }
  }
  if (entries.size() == 1 && logged.size() == 1 && logged.front().name == unnamed_kernel) {
    logged.front().name = *entries.begin();
  }
  std::map<std::string, Log> by_arch;
  std::set<std::string> taken;
  std::vector<MeasuredKernel> rest;
  for (MeasuredKernel& kernel : logged) {
    const Arch arch = kernel.arch.value_or(module.target);
    if (!entries.contains(kernel.name) || !can_assemble(module.target, arch) ||
        !taken.insert(kernel.name + to_string(arch)).second) {
      rest.push_back(std::move(kernel));
      continue;
    }
    kernel.measurement = kernel.arch ? kernel.measurement : assuming_arch(kernel.measurement, arch);
    kernel.measurement.paired_by_name = true;
    kernel.arch = arch;
    by_arch[to_string(arch)].kernels.push_back(std::move(kernel));
  }
  logged = std::move(rest);
  return by_arch;
}

/// With the paste's own figures where it has them, and otherwise as any PTX file.
Evidence pasted_module(const PastedPtx& pasted, const std::string& path,
                       std::vector<MeasuredKernel>& logged, const Context& context) {
  const GatherOptions& options = *context.options;
  // Blank lines keep every line's number.
  PtxUnit unit{.file = {path, buffer_of(std::string(pasted.lines_before, '\n') + pasted.text)},
               .ptxas_options = code_shaping_options(split_command(pasted.ptxas_options))};
  const ParsedPtx ptx(path, load(unit.file), options);
  std::vector<Evidence> parts;
  std::map<std::string, Log> measured = take_measurements(ptx.module, logged);
  for (auto& [label, log] : measured) {
    if (const Arch arch = log.kernels.front().arch.value(); selects_arch(options.selection, arch)) {
      parts.push_back(
          module_evidence({.origin = {path},
                           .arch = arch,
                           .predicted = predict(ptx, path, {arch, unit.ptxas_options}, context),
                           .measured = {.log = std::move(log)}},
                          options));
    }
  }
  const std::vector<Arch>& archs = options.selection.archs;
  for (std::size_t i = 0; measured.empty() && i < std::max<std::size_t>(archs.size(), 1); ++i) {
    unit.arch = archs.empty() ? std::nullopt : std::optional(archs[i]);
    parts.push_back(evidence_of(unit, context));
  }
  return concatenated(std::move(parts));
}

} // namespace

Evidence evidence_of(const PasteUnit& unit, const Context& context) {
  const std::string& path = unit.file.path;
  const SourceText source(path, load(unit.file));
  Log log = read_log(source.text(), path);
  Log listed = read_resource_usage(source.text(), path);
  append_moving(log.kernels, std::move(listed.kernels));
  append_moving(log.omissions, std::move(listed.omissions));
  append_moving(log.findings, std::move(listed.findings));
  log = with_fragments_as_kernels(std::move(log));
  const std::vector<PastedPtx> modules = ptx_in(source.text());
  if (modules.size() > limits::pasted_modules) {
    throw Error(formatted("more than {} PTX modules in one text; give the binary instead",
                          limits::pasted_modules));
  }
  if (modules.empty() && !log.recognised && !listed.recognised) {
    throw Error("this output of cuobjdump has no figures and no PTX; give the binary itself, or "
                "add -res-usage");
  }
  const bool has_figures = !log.kernels.empty();
  std::vector<Evidence> parts;
  for (const PastedPtx& pasted : modules) {
    try {
      parts.push_back(pasted_module(pasted, path, log.kernels, context));
    } catch (const Error& error) {
      // People paste excerpts, and the figures beside one still stand.
      parts.push_back(has_figures
                          ? Evidence{.omissions = {{.reason = formatted("this PTX is left out: {}",
                                                                        error.what()),
                                                    .location = error.location}}}
                          : Evidence{.observations = {finding_of(error, path)}});
    }
  }
  parts.push_back(evidence_of(std::move(log), path, context.options->selection));
  return concatenated(std::move(parts));
}

} // namespace ptxres
