#pragma once

#include "ptxres/model/launch_record.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/io/source_text.h"

#include <span>
#include <vector>

/// The launches that compilers write down beside their code.
namespace ptxres {

/// Triton's `NAME.json`. Empty for any other JSON.
std::vector<Recording> read_triton_metadata(const SourceText& source);
/// The warps of a kernel's configuration, from its `NAME.ttgir`. `NAME.json` has the total, which
/// warp specialisation makes larger.
std::optional<std::uint64_t> configured_warps(const SourceText& ttgir);
/// The options, in `NAME.json` or in an autotuner's configuration, that are not at their defaults.
Settings triton_settings(const JsonNode& options);
/// XLA's `MODULE.thunk_sequence.txt`.
std::vector<Recording> read_thunk_sequence(const SourceText& source);
/// Mosaic GPU's `NAME.resources.txt`.
std::vector<Recording> read_mosaic_resources(const SourceText& source);
/// NVIDIA Warp's `MODULE.meta`. Empty for any other program's file of that name.
std::vector<Recording> read_warp_metadata(const SourceText& source);

bool is_from_triton(std::span<const Recording> recordings);

/// The records among these that are of this kernel.
std::vector<LaunchRecord> records_of(std::string_view kernel,
                                     std::span<const Recording> recordings);

} // namespace ptxres
