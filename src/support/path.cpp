#include "ptxres/support/path.h"

#include "ptxres/support/text.h"

namespace ptxres {

std::string input_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

std::string_view program_name(std::string_view path) {
  constexpr std::string_view suffix = ".exe";
  const std::string_view name = file_name(path);
  return name.substr(0, name.size() - (has_extension(name, suffix) ? suffix.size() : 0));
}

std::string with_forward_slashes(std::string_view path) { return replace_all(path, "\\", "/"); }

bool is_absolute(std::string_view path) {
  return path.starts_with('/') ||
         (path.size() > 2 && is_letter(path[0]) && starts_with_any(path.substr(1), {":/", ":\\"}));
}

std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.size() - std::min(path.size(), file_name(path).size() + 1));
}

bool has_extension(std::string_view path, std::string_view extension) {
  return lower_case(file_name(path)).ends_with(extension);
}

std::string_view last_components(std::string_view path, std::size_t count) {
  std::size_t start = path.size();
  for (; count != 0 && start != 0 && start != std::string_view::npos; --count) {
    start = path.rfind('/', start - 1);
  }
  return start == std::string_view::npos
             ? path
             : path.substr(start + (path.substr(start).starts_with('/') ? 1 : 0));
}

std::string path_from(std::string_view folder, std::string_view path) {
  if (std::string_view rest = path;
      !folder.empty() && consume(rest, folder) && consume(rest, "/")) {
    path = rest;
  }
  consume(path, "./");
  return std::string(path);
}

} // namespace ptxres
