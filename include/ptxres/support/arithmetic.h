#pragma once

#include "ptxres/support/error.h"

#include <cstdint>
#include <limits>

namespace ptxres {

inline std::uint64_t checked_add(std::uint64_t left, std::uint64_t right) {
  std::uint64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) {
    throw Error("a size overflows 64 bits");
  }
  return sum;
}

/// For sums that are only compared with limits: too large stays too large.
constexpr std::uint64_t saturating_add(std::uint64_t left, std::uint64_t right) {
  return left + right < left ? std::numeric_limits<std::uint64_t>::max() : left + right;
}

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
  return (value / divisor) + (value % divisor == 0 ? 0 : 1);
}

/// The bytes from `offset` to the next multiple of `alignment`.
constexpr std::uint64_t padding_to(std::uint64_t offset, std::uint64_t alignment) {
  return (alignment - (offset % alignment)) % alignment;
}

/// Saturates instead of wrapping.
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return saturating_add(value, padding_to(value, multiple));
}

constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t multiple) {
  return value - (value % multiple);
}

/// `after - before`, exact wherever it fits 63 bits.
constexpr std::int64_t signed_difference(std::uint64_t after, std::uint64_t before) {
  return static_cast<std::int64_t>(after - before);
}

} // namespace ptxres
