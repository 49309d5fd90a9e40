#pragma once

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ptxres {

static_assert(std::endian::native == std::endian::little, "binary readers assume little-endian");

/// Borrowed bytes whose every read is bounds-checked. A slice remembers where it lies in its
/// file, so that errors name file offsets.
class ByteView {
public:
  ByteView() = default;
  explicit ByteView(std::string_view bytes, std::uint64_t origin = 0)
      : bytes_(bytes), origin_(origin) {}

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t size() const { return bytes_.size(); }
  [[nodiscard]] std::uint64_t origin() const { return origin_; }

  /// `what` names the part for the error that a false offset or length gives.
  [[nodiscard]] ByteView slice(std::uint64_t offset, std::uint64_t length,
                               std::string_view what) const {
    if (offset > size() || length > size() - offset) {
      throw Error(formatted("{} at offset {} needs {} bytes, but {} are left", what,
                            origin_ + offset, length, offset > size() ? 0 : size() - offset));
    }
    return ByteView(bytes_.substr(offset, length), origin_ + offset);
  }

  /// The bytes from `offset` on; none if it lies past the end.
  [[nodiscard]] ByteView from(std::uint64_t offset) const {
    return ByteView(offset < size() ? bytes_.substr(offset) : bytes_.substr(size()),
                    origin_ + offset);
  }

  template <std::unsigned_integral Integer> [[nodiscard]] Integer read(std::uint64_t offset) const {
    const ByteView field = slice(offset, sizeof(Integer), "a field");
    Integer value = 0;
    std::memcpy(&value, field.bytes_.data(), field.bytes_.size());
    return value;
  }

  [[nodiscard]] std::uint8_t u8(std::uint64_t offset) const { return read<std::uint8_t>(offset); }
  [[nodiscard]] std::uint16_t u16(std::uint64_t offset) const {
    return read<std::uint16_t>(offset);
  }
  [[nodiscard]] std::uint32_t u32(std::uint64_t offset) const {
    return read<std::uint32_t>(offset);
  }
  [[nodiscard]] std::uint64_t u64(std::uint64_t offset) const {
    return read<std::uint64_t>(offset);
  }

  /// The NUL-terminated string at `offset`, which may be at most `longest` bytes.
  [[nodiscard]] std::string_view string(std::uint64_t offset, std::size_t longest) const {
    const std::string_view rest = from(offset).bytes_.substr(0, longest + 1);
    const std::size_t end = rest.find('\0');
    if (end == std::string_view::npos) {
      throw Error(formatted("the name at offset {} has no end within {} bytes", origin_ + offset,
                            rest.size()));
    }
    return rest.substr(0, end);
  }

private:
  std::string_view bytes_;
  std::uint64_t origin_ = 0;
};

} // namespace ptxres
