#include "ptxres/support/error.h"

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

} // namespace ptxres
