#pragma once

#include <fmt/core.h>

#include <string>

namespace ptxres {

/// fmt's engine, compiled once so that other files need only its light header.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Arguments>
std::string formatted(fmt::format_string<const Arguments&...> pattern,
                      const Arguments&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

} // namespace ptxres
