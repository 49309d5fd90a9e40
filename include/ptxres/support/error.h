#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace ptxres {

/// A place in a file. Lines and columns count from 1; 0 means not known.
struct Location {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  bool operator==(const Location&) const = default;
};

/// `file:line:column`, less the parts that are not known.
std::string to_string(const Location& location);

/// Bad input, bad usage or a failed system call. It is caught where one input ends, so that the
/// other inputs still get their report.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, Location where = {}, std::string lines = {})
      : std::runtime_error(message), location(std::move(where)), excerpt(std::move(lines)) {}

  Location location;
  /// A shortened source line and a caret under it, or nothing.
  std::string excerpt;
};

} // namespace ptxres
