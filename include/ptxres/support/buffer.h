#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace ptxres {

/// Read-only bytes, and a share in whatever holds them. Copies are cheap.
struct Buffer {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  /// Whether the bytes are pages of a file, which can be dropped and read again.
  bool mapped = false;

  [[nodiscard]] Buffer part(std::string_view inner) const { return {inner, owner, mapped}; }
};

inline Buffer buffer_of(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

} // namespace ptxres
