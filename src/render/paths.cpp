#include "ptxres/render/formats.h"
#include "ptxres/support/path.h"
#include "ptxres/support/platform/file.h"

namespace ptxres {

std::string repository_path(std::string_view path) {
  static const std::string here = current_folder();
  return path_from(here, path);
}

} // namespace ptxres
