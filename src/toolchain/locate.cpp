#include "ptxres/toolchain/locate.h"

#include "ptxres/support/format.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/process.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

std::optional<Tool> tool_at(const fs::path& path, std::string found_by) {
  std::error_code failure;
  if (!is_program(path)) {
    return std::nullopt;
  }
  return Tool{fs::absolute(path, failure).string(), std::move(found_by)};
}

std::optional<Tool> tool_on_path(std::string_view name) {
  const std::string folders = environment("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (std::optional<Tool> tool = tool_at(fs::path(folder) / name, "PATH")) {
      return tool;
    }
  }
  return std::nullopt;
}

/// The entries of `parent` whose names start with `prefix`, newest version first.
std::vector<fs::path> versions_in(const fs::path& parent, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code failure;
  for (fs::directory_iterator entry(parent, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    if (entry->path().filename().string().starts_with(prefix)) {
      found.push_back(entry->path());
    }
  }
  std::ranges::sort(found, [](const fs::path& left, const fs::path& right) {
    return strverscmp(left.c_str(), right.c_str()) > 0;
  });
  return found;
}

/// The folders that may hold a `bin`, each with how it was come by.
std::vector<std::pair<fs::path, std::string>> toolkit_roots() {
  std::vector<std::pair<fs::path, std::string>> roots;
  for (const char* const variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string root = environment(variable); !root.empty()) {
      roots.emplace_back(root, std::string("$") + variable);
    }
  }
  std::vector<fs::path> usual = versions_in("/usr/local", "cuda-");
  usual.insert(usual.begin(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  for (const fs::path& root : usual) {
    roots.emplace_back(root, "the usual install places");
  }
  const std::optional<Tool> python = tool_on_path("python3");
  for (const fs::path& prefix :
       {fs::path(environment("VIRTUAL_ENV")), fs::path(environment("CONDA_PREFIX")),
        fs::path(python ? python->path : "").parent_path().parent_path(),
        fs::path(environment("HOME")) / ".local", fs::path("/usr/local")}) {
    for (const fs::path& library :
         prefix.is_absolute() ? versions_in(prefix / "lib", "python3") : std::vector<fs::path>()) {
      for (const char* const packages : {"site-packages", "dist-packages"}) {
        for (const fs::path& wheel : versions_in(library / packages / "nvidia", "cu")) {
          roots.emplace_back(wheel, "pip's wheels");
        }
      }
    }
  }
  return roots;
}

} // namespace

std::optional<Tool> locate_tool(std::string_view name, const std::string& chosen) {
  const std::string variable = upper_case(name);
  if (const std::string named = chosen.empty() ? environment(variable.c_str()) : chosen;
      !named.empty()) {
    std::optional<Tool> tool = contains(named, "/") ? std::nullopt : tool_on_path(named);
    return tool_at(tool ? tool->path : named, chosen.empty() ? '$' + variable : "the command line");
  }
  if (std::optional<Tool> tool = tool_on_path(name)) {
    return tool;
  }
  for (const auto& [root, found_by] : toolkit_roots()) {
    if (std::optional<Tool> tool = tool_at(root / "bin" / name, found_by)) {
      return tool;
    }
  }
  return std::nullopt;
}

std::string missing_tool_message(std::string_view name, const std::string& chosen) {
  const std::string named = chosen.empty() ? environment(upper_case(name).c_str()) : chosen;
  return formatted("{0} was not found{1}; install the CUDA toolkit or conda-forge's cuda-{2}, or "
                   "name it with --{0}",
                   name, named.empty() ? "" : formatted(" at '{}'", named),
                   name == "ptxas" ? "nvcc-tools" : name);
}

std::string tool_version(const Tool& tool, std::chrono::duration<double> time_limit) {
  constexpr std::chrono::duration<double> longest_wait(10);
  const Completion run = run_command(
      {.arguments = {tool.path, "--version"}, .time_limit = std::min(time_limit, longest_wait)});
  const std::string_view version = after(run.output, ", V");
  return std::string(version.substr(0, version.find_first_not_of("0123456789.")));
}

} // namespace ptxres
