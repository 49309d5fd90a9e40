#include "ptxres/input/formats.h"
#include "ptxres/input/siblings.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/command_line.h"

#include <filesystem>

namespace ptxres {
namespace {

FileRef reference_to(const Candidate& candidate) {
  InputFile& file = *candidate.file;
  return {candidate.member.origin.path, file.size() ? std::nullopt : std::optional(file.read_all()),
          file.size().value_or(0)};
}

} // namespace

Opened open_ptx(const Candidate& candidate, const OpenOptions& options) {
  const Siblings siblings = siblings_of(candidate);
  PtxUnit unit{reference_to(candidate), std::nullopt, siblings.cubin, siblings.recordings};
  Opened opened{.files = {unit.file.path, siblings.cubin.path, siblings.metadata},
                .claim = siblings.claim};
  for (const Arch arch : options.archs) {
    unit.arch = arch;
    opened.units.emplace_back(unit);
  }
  if (options.archs.empty()) {
    opened.units.emplace_back(std::move(unit));
  }
  return opened;
}

Opened open_cuda_source(const Candidate& candidate, const OpenOptions& options) {
  const std::string& path = candidate.member.origin.path;
  ExpandedFlags expanded = expand_nvcc_flags(options.nvcc_flags, "");
  CompileCommand command{.path = path, .flags = std::move(expanded.flags)};
  command.flags.insert(command.flags.end(),
                       {"-x", "cu", path.starts_with('-') ? "./" + path : path});
  Opened opened{.files = std::move(expanded.options_files)};
  for (const Arch arch : options.archs) {
    CompileCommand targeted = command;
    targeted.flags.push_back(
        formatted("-gencode=arch=compute_{0},code=sm_{0}", after(to_string(arch), "_")));
    opened.units.emplace_back(std::move(targeted));
  }
  if (options.archs.empty()) {
    opened.units.emplace_back(std::move(command));
  }
  return opened;
}

Opened open_json_object(const Candidate& candidate, const OpenOptions& /*options*/) {
  const FileRef file{candidate.member.origin.path, candidate.file->read_all()};
  const SourceText source(file.path, load(file));
  if (contains(source.text(), "\"schema_version\"") || read_triton_metadata(source).empty()) {
    return {.units = {SavedReportUnit{file}}};
  }
  for (const char* const extension : {".ptx", ".cubin"}) {
    const std::filesystem::path code =
        std::filesystem::path(file.path).replace_extension(extension);
    if (std::error_code failure; code != file.path && is_regular_file(code, failure)) {
      return {.members = {{.origin = {code.generic_string()}, .provenance = Provenance::found}}};
    }
  }
  throw Error("Triton metadata, with no .ptx or .cubin beside it");
}

Opened open_paste(const Candidate& candidate, const OpenOptions& /*options*/) {
  return {.units = {PasteUnit{reference_to(candidate)}}};
}

Opened open_autotuner_results(const Candidate& candidate, const OpenOptions& /*options*/) {
  return {.units = {AutotunerUnit{reference_to(candidate)}}};
}

Opened open_profile(const Candidate& candidate, const OpenOptions& /*options*/) {
  return {.units = {ProfileUnit{candidate.member.origin.path,
                                candidate.file->size() ? nullptr : candidate.file}}};
}

Opened open_log(const Candidate& candidate, const OpenOptions& /*options*/) {
  return {.units = {LogUnit{candidate.member.origin.path,
                            candidate.file->size() ? nullptr : candidate.file,
                            candidate.member.provenance == Provenance::found}}};
}

} // namespace ptxres
