#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace ptxres {

struct Tool {
  std::string path;
  /// Where it was found, for `doctor`.
  std::string found_by;
};

/// Looks for one of NVIDIA's programs: at `chosen`, which the user gave, or else in the variable of
/// its own name (`$PTXAS`), `PATH`, `$CUDA_HOME`, `$CUDA_PATH`, the usual install places and pip's
/// wheels. A choice or a variable that names no program gives nothing, rather than another tool.
std::optional<Tool> locate_tool(std::string_view name, const std::string& chosen = {});

/// Why `locate_tool` gave nothing, and how to get the program.
std::string missing_tool_message(std::string_view name, const std::string& chosen = {});

/// The release that `--version` prints, such as `13.0.88`; empty if it prints none.
std::string tool_version(const Tool& tool, std::chrono::duration<double> time_limit);

} // namespace ptxres
