#include "ptxres/gather/readers.h"
#include "ptxres/names/demangle.h"
#include "ptxres/profile/autotuners.h"
#include "ptxres/profile/profile.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

/// Kernels that share a name, as an autotuner's do, differ in these.
using Identity = std::tuple<std::string, std::string, std::optional<std::uint64_t>,
                            std::optional<std::uint64_t>>;

KernelFacts facts_of(const Recording& recording, const std::string& path, std::size_t module) {
  Measurement measured{.source = Source::profile};
  measured.figures.set(Metric::registers, recording.registers);
  measured.figures.set(Metric::shared_bytes, recording.static_shared_bytes);
  return {.name = recording.kernel,
          .demangled = demangle(recording.kernel),
          .path = path,
          .module = module,
          .arch = recording.arch,
          .location = {.file = path},
          .measured = std::move(measured)};
}

} // namespace

Evidence evidence_of(const AutotunerUnit& unit, const Context& /*context*/) {
  const std::string& path = unit.file.path;
  try {
    return {.files = {path},
            .tuner_results = read_tuner_results(SourceText(path, load(unit.file)))};
  } catch (const Error& error) { // It holds no figures, so the report is whole without it.
    Finding finding = finding_of(error, path, Rule::toolchain_note);
    finding.message.insert(0, "the autotuner's choice is unknown: ");
    return {.observations = {std::move(finding)}};
  }
}

Evidence evidence_of(const ProfileUnit& unit, const Context& context) {
  const std::shared_ptr<InputFile> file =
      unit.pipe ? unit.pipe : std::make_shared<InputFile>(unit.path);
  std::vector<Recording> recordings = read_profile(unit.path, [&] { return file->next_piece(); });
  if (!unit.launches_only) {
    for (Recording& recording : recordings) {
      recording.launch.rounding_bytes += recording.static_rounding_bytes;
    }
  }
  return evidence_of(std::move(recordings), unit.path, context.options->selection);
}

Evidence evidence_of(std::vector<Recording> recordings, const std::string& path,
                     const Selection& selection) {
  Evidence evidence;
  std::map<std::string, std::size_t> modules;
  std::map<Identity, std::size_t> rows;
  for (Recording& recording : recordings) {
    if (!recording.arch && selection.archs.size() == 1) {
      recording.arch = selection.archs.front();
    }
    if (!selects_arch(selection, recording.arch) || !selects_kernel(selection, recording.kernel)) {
      continue;
    }
    const std::string arch = arch_label(recording.arch);
    const auto [module, is_new_module] = modules.try_emplace(arch, modules.size());
    if (is_new_module) {
      evidence.modules.push_back({.origin = {path}, .arch = recording.arch});
    }
    const auto [row, is_new_row] = rows.try_emplace(
        {recording.kernel, arch, recording.registers, recording.static_shared_bytes}, rows.size());
    if (is_new_row) {
      evidence.kernels.push_back(facts_of(recording, path, module->second));
    }
    KernelFacts& kernel = evidence.kernels[row->second];
    Figures& figures = kernel.measured.value().figures;
    figures.set(Metric::total_shared_bytes,
                std::max(figures[Metric::total_shared_bytes], recording.launch.total_shared_bytes));
    kernel.launches.push_back(recording.launch);
  }
  return evidence;
}

} // namespace ptxres
