#include "ptxres/profile/compilers.h"

#include "ptxres/profile/profile.h"
#include "ptxres/support/json.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {

Settings triton_settings(const JsonNode& options) {
  Settings settings = options.scalars();
  std::erase_if(settings, [](const auto& setting) {
    return !is_listed(setting.first, "num_warps num_stages num_ctas maxnreg") ||
           (setting.first == "num_ctas" && setting.second == "1");
  });
  return settings;
}

std::vector<Recording> read_triton_metadata(const SourceText& source) {
  std::vector<Recording> recordings;
  if (!contains(source.text(), "\"num_warps\"")) {
    return recordings;
  }
  const auto read_root = [&](const JsonNode& root) {
    const std::optional<std::uint64_t> warps = root["num_warps"].number();
    const std::optional<std::uint64_t> blocks = root["num_ctas"].number();
    if (warps && root["shared"]) {
      recordings.push_back(
          {.launch = {.source = Recorder::triton,
                      .block = block_of(std::min(*warps, Block::largest_extent) * warp_size),
                      .dynamic_shared_bytes = root["shared"].number(),
                      .cluster = blocks > 1 ? blocks : std::nullopt,
                      .tensor_memory_columns = root["tmem_size"].number()},
           .settings = triton_settings(root)});
    }
  };
  try {
    read_json(source, {.root = read_root});
  } catch (const Error& error) {
    throw Error(error.what(),
                error.location.file.empty() ? Location{source.name()} : error.location,
                error.excerpt);
  }
  return recordings;
}

std::vector<Recording> read_thunk_sequence(const SourceText& source) {
  Tally tally;
  // 001: kCustomKernel [...] NAME grid: [128, 1, 1] threads: [128, 1, 1]  shared_memory: 4096 bytes
  for (const std::string_view line : split(source.text(), '\n')) {
    if (!contains(line, " grid: ")) {
      continue;
    }
    const std::string_view front = before(line, " grid: ");
    std::string_view size = after(line, "shared_memory: ");
    const LaunchRecord launch{.source = Recorder::xla,
                              .block = block_in_text(after(line, " threads: ")),
                              .dynamic_shared_bytes = consume_number(size)};
    if (!launch.block || !size.starts_with(" bytes")) {
      throw source.error_at(static_cast<std::uint32_t>(line.data() - source.text().data()),
                            "this launch lacks its threads or its shared_memory");
    }
    tally.add(
        {.kernel = std::string(front.substr(front.find_last_of(" \t") + 1)), .launch = launch});
  }
  return tally.take();
}

std::vector<Recording> read_mosaic_resources(const SourceText& source) {
  std::string_view rest = after(source.text(), "(smem_scratch_bytes=");
  const std::optional<std::uint64_t> bytes = consume_number(rest);
  if (!bytes || rest.empty()) {
    return {};
  }
  return {{.launch = {.source = Recorder::mosaic, .dynamic_shared_bytes = bytes}}};
}

bool is_from_triton(std::span<const Recording> recordings) {
  return !recordings.empty() && recordings.front().launch.source == Recorder::triton;
}

std::vector<LaunchRecord> records_of(std::string_view kernel,
                                     std::span<const Recording> recordings) {
  std::vector<LaunchRecord> launches;
  for (const Recording& recording : recordings) {
    if (recording.kernel.empty() || recording.kernel == kernel) {
      launches.push_back(recording.launch);
    }
  }
  return launches;
}

} // namespace ptxres
