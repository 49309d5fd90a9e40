#include "ptxres/tools/locate.h"

#include "ptxres/support/format.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/process.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

using Roots = std::vector<std::pair<fs::path, std::string>>;

std::optional<Tool> tool_at(const fs::path& path, std::string found_by) {
  for (const std::string& file :
       {path.string(), path.string().append(conventions().program_suffix)}) {
    if (std::error_code failure; is_program(file)) {
      return Tool{fs::absolute(file, failure).generic_string(), std::move(found_by)};
    }
  }
  return std::nullopt;
}

std::optional<Tool> tool_on_path(std::string_view name) {
  const std::string folders = environment("PATH");
  for (const std::string_view folder : split(folders, conventions().list_separator)) {
    if (std::optional<Tool> tool = tool_at(fs::path(folder) / name, "PATH")) {
      return tool;
    }
  }
  return std::nullopt;
}

std::vector<std::uint64_t> numbers_in(const fs::path& path) {
  const std::string name = path.filename().string();
  std::vector<std::uint64_t> numbers;
  for (std::string_view rest = name; !rest.empty();) {
    if (const std::optional<std::uint64_t> number = consume_number(rest)) {
      numbers.push_back(*number);
    } else {
      rest.remove_prefix(1);
    }
  }
  return numbers;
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
  std::ranges::sort(found, std::greater(), numbers_in);
  return found;
}

/// Where pip puts packages under an environment's `prefix`.
std::vector<fs::path> package_folders(const fs::path& prefix) {
  if (!prefix.is_absolute()) {
    return {};
  }
  std::vector<fs::path> folders{prefix / "Lib/site-packages", prefix / "site-packages", prefix};
  for (const fs::path& library : versions_in(prefix / "lib", "python3")) {
    folders.insert(folders.end(), {library / "site-packages", library / "dist-packages"});
  }
  return folders;
}

void add_wheels(Roots& roots, const fs::path& packages) {
  for (const fs::path& wheel : versions_in(packages / "nvidia", "cu")) {
    roots.emplace_back(wheel, "pip's wheels");
  }
}

/// The folders that may hold a `bin`, each with how it was come by.
Roots toolkit_roots() {
  Roots roots;
  for (const char* const variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string root = environment(variable); !root.empty()) {
      roots.emplace_back(root, std::string("$") + variable);
    }
  }
  // A ptxres from pip prefers the tools that were installed beside it.
  for (const fs::path& packages :
       package_folders(fs::path(own_path()).parent_path().parent_path())) {
    if (std::error_code failure; fs::exists(packages / "ptxres/py.typed", failure)) {
      add_wheels(roots, packages);
    }
  }
  std::vector<fs::path> usual =
      versions_in(conventions().toolkits_folder, conventions().toolkit_prefix);
  usual.insert(usual.begin(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  for (const fs::path& root : usual) {
    roots.emplace_back(root, "the usual install places");
  }
  const std::optional<Tool> python = tool_on_path("python3");
  for (const fs::path& prefix :
       {fs::path(environment("VIRTUAL_ENV")), fs::path(environment("CONDA_PREFIX")),
        fs::path(python ? python->path : "").parent_path().parent_path(),
        fs::path(environment("HOME")) / ".local", fs::path("/usr/local")}) {
    for (const fs::path& packages : package_folders(prefix)) {
      add_wheels(roots, packages);
    }
  }
  return roots;
}

} // namespace

std::optional<Tool> locate_tool(std::string_view name, const std::string& chosen) {
  const std::string variable = upper_case(name);
  if (const std::string named = chosen.empty() ? environment(variable.c_str()) : chosen;
      !named.empty()) {
    std::optional<Tool> tool =
        contains_any(named, {"/", "\\"}) ? std::nullopt : tool_on_path(named);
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
