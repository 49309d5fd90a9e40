#include "ptxres/profile/compilers.h"

#include "ptxres/profile/profile.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

/// Its errors name the metadata, and not the code that it lies beside.
void read_metadata(const SourceText& source, const JsonVisitor& read_root) {
  try {
    read_json(source, {.root = read_root});
  } catch (const Error& error) {
    throw Error(error.what(),
                error.location.file.empty() ? Location{source.name()} : error.location,
                error.excerpt);
  }
}

} // namespace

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
  if (!contains_any(source.text(), {"\"num_warps\"", "\"shared\""})) {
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
  read_metadata(source, read_root);
  return recordings;
}

std::optional<std::uint64_t> configured_warps(const SourceText& ttgir) {
  // module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ...
  std::string_view rest = after(ttgir.text(), ".num-warps\" = ");
  return consume_number(rest);
}

std::vector<Recording> read_thunk_sequence(const SourceText& source) {
  LaunchTally tally;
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

std::vector<Recording> read_warp_metadata(const SourceText& source) {
  constexpr std::string_view suffix = "_smem_bytes";
  std::vector<Recording> recordings;
  if (!trim(source.text()).starts_with('{') || !contains(source.text(), "_smem_bytes\"")) {
    return recordings;
  }
  read_metadata(source, [&](const JsonNode& root) {
    for (const auto& [key, value] : root.scalars()) {
      if (key.ends_with(suffix) && key != suffix) {
        recordings.push_back(
            {.kernel = key.substr(0, key.size() - suffix.size()),
             .launch = {.source = Recorder::warp, .dynamic_shared_bytes = root[key].number()}});
      }
    }
  });
  return recordings;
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
