#include "ptxres/render/formats.h"

#include "ptxres/support/text.h"

#include <filesystem>

namespace ptxres {

std::string repository_path(std::string_view path) {
  static const std::string here = [] {
    std::error_code failure;
    return std::filesystem::current_path(failure).string() + '/';
  }();
  if (here != "/") {
    consume(path, here);
  }
  consume(path, "./");
  return std::string(path);
}

} // namespace ptxres
