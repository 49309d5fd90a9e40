#include "ptxres/input/siblings.h"

#include "ptxres/binary/elf.h"
#include "ptxres/support/json.h"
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

} // namespace

std::optional<LaunchSettings> read_triton_metadata(const SourceText& source) {
  std::optional<LaunchSettings> settings;
  if (!contains(source.text(), "\"num_warps\"")) {
    return settings;
  }
  const auto read_root = [&](const JsonNode& root) {
    const std::optional<std::uint64_t> warps = root["num_warps"].number();
    if (warps && root["shared"]) {
      settings = {block_of(std::min(*warps, Block::largest_extent) * warp_size),
                  root["shared"].number()};
    }
  };
  try {
    read_json(source, {.root = read_root});
  } catch (const Error& error) {
    throw Error(error.what(),
                error.location.file.empty() ? Location{source.name()} : error.location,
                error.excerpt);
  }
  return settings;
}

Siblings siblings_of(const Candidate& candidate) {
  if (candidate.file == nullptr || !candidate.file->size()) {
    return {};
  }
  const std::string& path = candidate.member.origin.path;
  Siblings siblings{.ptx = sibling(path, ".ptx"),
                    .cubin = path.ends_with(".ptx") ? sibling(path, ".cubin") : ""};
  if (const std::string metadata = sibling(path, ".json"); !metadata.empty()) {
    siblings.triton = read_triton_metadata(SourceText(metadata, read_file(metadata)));
    siblings.metadata = siblings.triton ? metadata : "";
  }
  if (!siblings.triton && candidate.member.provenance == Provenance::named) {
    return {};
  }
  // A cubin under the name of PTX would be sent back and forth between the two.
  if (!siblings.ptx.empty() && is_cubin(InputFile(siblings.ptx).head())) {
    siblings.ptx.clear();
  }
  if (siblings.triton) {
    siblings.claim = fs::path(siblings.metadata).lexically_normal().string() + " kernel";
  }
  return siblings;
}

} // namespace ptxres
