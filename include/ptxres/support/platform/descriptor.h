#pragma once

#include "ptxres/support/error.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

/// What the platform's own files share.
namespace ptxres {

/// Owns a file descriptor.
class Descriptor {
public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

private:
  int number_;
};

/// As many of these bytes as one read or write can take on every system.
constexpr unsigned call_size(std::size_t bytes) {
  return static_cast<unsigned>(std::min<std::size_t>(bytes, 1U << 30U));
}

/// Writes all of `bytes`, or returns false with errno set.
bool write_fully(int descriptor, std::string_view bytes);

/// The failure of `action` on `path`, with the cause taken from errno.
Error system_failure(const std::string& action, const std::string& path = {});

} // namespace ptxres
