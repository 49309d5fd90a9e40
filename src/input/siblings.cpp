#include "ptxres/input/siblings.h"

#include "ptxres/binary/elf.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <filesystem>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

std::string_view without_extension(std::string_view path) {
  return contains(file_name(path), ".") ? path.substr(0, path.rfind('.')) : path;
}

/// The file at `path`, on the disk or in the member's container.
FileRef beside(const Member& member, const std::string& path) {
  std::error_code failure;
  if (path == member.origin.path) {
    return {};
  }
  if (member.packed) {
    return member.packed->contains(path) ? FileRef{path, member.packed->at(path)} : FileRef();
  }
  return {fs::is_regular_file(path, failure) ? path : ""};
}

/// A file of launches that a compiler writes beside its code.
struct MetadataFormat {
  const char* extension;
  /// Whether one serves several files, such as XLA's `module.3.ptx` or Warp's `module.sm90.ptx`.
  bool is_shared;
  std::vector<Recording> (*read)(const SourceText& source);
};

constexpr auto metadata_formats = std::to_array<MetadataFormat>({
    {".json", false, read_triton_metadata},
    {".thunk_sequence.txt", true, read_thunk_sequence},
    {".resources.txt", false, read_mosaic_resources},
    {".meta", true, read_warp_metadata},
});

} // namespace

std::string sibling_key(std::string_view path) {
  const std::string_view name = file_name(path);
  const bool can_have_one =
      name.ends_with(".ptx") || name.ends_with(".cubin") || name.ends_with(".ttgir") ||
      std::ranges::any_of(metadata_formats, [&](const MetadataFormat& format) {
        return name.ends_with(format.extension);
      });
  return can_have_one ? std::string(path.substr(0, path.size() - after(name, ".").size())) : "";
}

Siblings siblings_of(const Candidate& candidate) {
  const Member& member = candidate.member;
  if (candidate.file == nullptr || (!candidate.file->size() && !member.packed)) {
    return {};
  }
  const std::string& path = member.origin.path;
  const std::string stem(without_extension(path));
  Siblings siblings{.ptx = path.ends_with(".cubin") ? beside(member, stem + ".ptx") : FileRef(),
                    .cubin = path.ends_with(".ptx") ? beside(member, stem + ".cubin") : FileRef()};
  for (const MetadataFormat& format : metadata_formats) {
    const FileRef metadata = beside(
        member, std::string(format.is_shared ? without_extension(stem) : stem) + format.extension);
    if (!metadata.path.empty() && siblings.recordings.empty()) {
      siblings.recordings = format.read(SourceText(metadata.path, load(metadata)));
      siblings.metadata = siblings.recordings.empty() ? "" : metadata.path;
    }
  }
  const bool is_triton = is_from_triton(siblings.recordings);
  if (const FileRef ir = is_triton ? beside(member, stem + ".ttgir") : FileRef();
      !ir.path.empty()) {
    if (const std::optional<std::uint64_t> warps =
            configured_warps(SourceText(ir.path, load(ir)))) {
      siblings.recordings.front().settings["num_warps"] = std::to_string(*warps);
    }
  }
  if (!is_triton && member.provenance == Provenance::named) {
    return {.metadata = siblings.metadata, .recordings = siblings.recordings};
  }
  // A cubin under the name of PTX would be sent back and forth between the two.
  if (!siblings.ptx.path.empty() && is_cubin(load(siblings.ptx).bytes)) {
    siblings.ptx = {};
  }
  if ((is_triton || member.packed) && (path.ends_with(".ptx") || path.ends_with(".cubin"))) {
    siblings.claim = fs::path(is_triton ? stem : path).lexically_normal().string() + " kernel";
  }
  return siblings;
}

} // namespace ptxres
