#pragma once

#include <fmt/core.h>

#include <string>

namespace ptxres {

/// Out of line, so that fmt's engine is compiled once.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Arguments>
std::string formatted(fmt::format_string<const Arguments&...> pattern,
                      const Arguments&... arguments) {
#if FMT_VERSION >= 100000
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

} // namespace ptxres
