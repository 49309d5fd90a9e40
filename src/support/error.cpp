#include "ptxres/support/error.h"

#include <cerrno>
#include <system_error>

namespace ptxres {

std::string to_string(const Location& location) {
  std::string text = location.file;
  if (location.line != 0) {
    text += ':' + std::to_string(location.line);
    if (location.column != 0) {
      text += ':' + std::to_string(location.column);
    }
  }
  return text;
}

Error system_failure(const std::string& action, const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  return Error(action + ": " + cause, {.file = path});
}

} // namespace ptxres
