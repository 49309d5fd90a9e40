#include "ptxres/support/format.h"

#include <fmt/format.h>

namespace ptxres {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

} // namespace ptxres
