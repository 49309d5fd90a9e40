#include "ptxres/input/siblings.h"

#include "ptxres/binary/elf.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/support/text.h"

#include <filesystem>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

std::string sibling(const std::string& path, const char* extension) {
  const fs::path other = fs::path(path).replace_extension(extension);
  std::error_code failure;
  return other != path && fs::is_regular_file(other, failure) ? other.string() : "";
}

/// A file of launches that a compiler writes beside its code.
struct MetadataFormat {
  const char* extension;
  /// Whether one serves several files, which XLA numbers: `module.1.ptx`, `module.3.ptx`.
  bool is_shared;
  std::vector<Recording> (*read)(const SourceText& source);
};

constexpr auto metadata_formats = std::to_array<MetadataFormat>({
    {".json", false, read_triton_metadata},
    {".thunk_sequence.txt", true, read_thunk_sequence},
    {".resources.txt", false, read_mosaic_resources},
});

} // namespace

Siblings siblings_of(const Candidate& candidate) {
  if (candidate.file == nullptr || !candidate.file->size()) {
    return {};
  }
  const std::string& path = candidate.member.origin.path;
  Siblings siblings{.ptx = path.ends_with(".cubin") ? sibling(path, ".ptx") : "",
                    .cubin = path.ends_with(".ptx") ? sibling(path, ".cubin") : ""};
  for (const MetadataFormat& format : metadata_formats) {
    const std::string metadata = sibling(
        format.is_shared ? fs::path(path).replace_extension().string() : path, format.extension);
    if (!metadata.empty() && siblings.recordings.empty()) {
      siblings.recordings = format.read(SourceText(metadata, read_file(metadata)));
      siblings.metadata = siblings.recordings.empty() ? "" : metadata;
    }
  }
  const bool is_triton = is_from_triton(siblings.recordings);
  if (!is_triton && candidate.member.provenance == Provenance::named) {
    return {.metadata = siblings.metadata, .recordings = siblings.recordings};
  }
  // A cubin under the name of PTX would be sent back and forth between the two.
  if (!siblings.ptx.empty() && is_cubin(InputFile(siblings.ptx).head())) {
    siblings.ptx.clear();
  }
  if (is_triton && (path.ends_with(".ptx") || path.ends_with(".cubin"))) {
    siblings.claim = fs::path(siblings.metadata).lexically_normal().string() + " kernel";
  }
  return siblings;
}

} // namespace ptxres
