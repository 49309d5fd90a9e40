#pragma once

#include "ptxres/flow/program.h"

#include <array>
#include <cstdint>
#include <optional>

/// Sets of numbers. Each function's result holds every number that its inputs can give.
namespace ptxres::flow {

__extension__ using Wide = __int128;

/// A number whose low `bits` are set.
constexpr std::uint64_t ones(std::uint64_t bits) {
  return bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1;
}
constexpr Wide power_of_two(unsigned exponent) { return Wide{1} << exponent; }

/// With both ends.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  [[nodiscard]] Wide length() const { return high - low; }
  bool operator==(const Interval&) const = default;
};

/// All the numbers of a type.
Interval limits_of(unsigned bits, bool is_signed);

/// The numbers of `bits` bits that are in an interval, and have some bits in common. The interval
/// wraps as registers do, so it is neither signed nor unsigned.
struct Range {
  Interval ends;
  /// The bits that are set in all of them, and those that are set in any.
  std::uint64_t surely = 0;
  std::uint64_t maybe = 0;
  unsigned bits = 64;

  [[nodiscard]] bool is_exact() const { return surely == maybe; }
  bool operator==(const Range&) const = default;
};

Range exactly(std::uint64_t number, unsigned bits);
Range anything(unsigned bits);
/// Narrows the interval and the bits by each other.
Range range_of(Interval ends, unsigned bits, std::uint64_t surely = 0,
               std::uint64_t maybe = ones(64));

/// What the low `bits` of its numbers are, when read with or without a sign.
Interval read(const Range& range, unsigned bits, bool is_signed);
/// Cuts its numbers short, or extends them.
Range resized(const Range& range, unsigned bits, bool is_signed = false);

/// These two take ranges of one width.
Range either(const Range& first, const Range& second);
/// Nothing if they are known to share no number.
std::optional<Range> both(const Range& first, const Range& second);

/// The result of a function of numbers, one of `Op::move` to `Op::less`.
Range calculate(const Step& step, const std::array<Range, 4>& inputs);

} // namespace ptxres::flow
