#include "ptxres/flow/range.h"

#include <algorithm>
#include <bit>

namespace ptxres::flow {
namespace {

Interval moved(Interval ends, Wide by) { return {ends.low + by, ends.high + by}; }

/// The same numbers, moved by whole turns so that they begin in the turn from `start`.
Interval turned_to(Interval ends, Wide start, unsigned bits) {
  return moved(ends, start + ((ends.low - start) & Wide{ones(bits)}) - ends.low);
}

std::optional<Interval> overlap_of(Interval first, Interval second, unsigned bits) {
  const Interval later = turned_to(second, first.low, bits);
  const Interval earlier = moved(later, -power_of_two(bits));
  const bool meets_later = later.low <= first.high;
  const bool meets_earlier = earlier.high >= first.low;
  if (meets_later && meets_earlier) {
    return second.length() < first.length() ? second : first;
  }
  if (meets_later) {
    return Interval{later.low, std::min(first.high, later.high)};
  }
  if (meets_earlier) {
    return Interval{first.low, std::min(first.high, earlier.high)};
  }
  return std::nullopt;
}

} // namespace

Interval limits_of(unsigned bits, bool is_signed) {
  return moved({0, ones(bits)}, is_signed ? -power_of_two(bits - 1) : 0);
}

Range exactly(std::uint64_t number, unsigned bits) {
  number &= ones(bits);
  return {turned_to({number, number}, -power_of_two(bits - 1), bits), number, number, bits};
}

Range anything(unsigned bits) { return {{0, ones(bits)}, 0, ones(bits), bits}; }

Range range_of(Interval ends, unsigned bits, std::uint64_t surely, std::uint64_t maybe) {
  surely &= ones(bits);
  maybe &= ones(bits);
  if (surely == maybe) {
    return exactly(surely, bits);
  }
  // Inputs that contradict each other stand for no number, so any result is right for them.
  const Interval by_bits{surely, maybe | surely};
  ends = ends.length() >= ones(bits) ? by_bits : overlap_of(by_bits, ends, bits).value_or(by_bits);
  // The ends must have the lowest bits, as far as those are known.
  const Wide fixed = ones(static_cast<unsigned>(std::countr_zero(surely ^ maybe)));
  ends.low += (surely - ends.low) & fixed;
  ends.high -= (ends.high - surely) & fixed;
  if (ends.low >= ends.high) {
    return exactly(static_cast<std::uint64_t>(ends.low), bits);
  }
  // Numbers between two ends have the leading bits that the ends share.
  if (const Interval plain = turned_to(ends, 0, bits); plain.high <= ones(bits)) {
    const auto low = static_cast<std::uint64_t>(plain.low);
    const std::uint64_t varying =
        ones(static_cast<unsigned>(std::bit_width(low ^ static_cast<std::uint64_t>(plain.high))));
    surely |= low & ~varying;
    maybe &= low | varying;
  }
  return {turned_to(ends, -power_of_two(bits - 1), bits), surely, maybe | surely, bits};
}

Interval read(const Range& range, unsigned bits, bool is_signed) {
  is_signed &= bits <= range.bits;
  bits = std::min(bits, range.bits);
  const Interval limits = limits_of(bits, is_signed);
  // With the sign bit flipped, signed numbers are in the order of unsigned ones.
  const std::uint64_t sign = is_signed ? std::uint64_t{1} << (bits - 1) : 0;
  const std::uint64_t varying = (range.surely ^ range.maybe) & ones(bits);
  const std::uint64_t least = (range.surely ^ sign) & ones(bits) & ~varying;
  const Interval by_bits = moved({least, least | varying}, limits.low);
  const Interval ends = turned_to(range.ends, limits.low, bits);
  if (ends.high > limits.high || ends.high < by_bits.low || ends.low > by_bits.high) {
    return by_bits;
  }
  return {std::max(ends.low, by_bits.low), std::min(ends.high, by_bits.high)};
}

Range resized(const Range& range, unsigned bits, bool is_signed) {
  if (bits == range.bits) {
    return range;
  }
  if (bits < range.bits) {
    return range_of(range.ends, bits, range.surely, range.maybe);
  }
  const auto extended = [&](std::uint64_t number) {
    return is_signed && number >> (range.bits - 1) != 0 ? number | ~ones(range.bits) : number;
  };
  return range_of(read(range, range.bits, is_signed), bits, extended(range.surely),
                  extended(range.maybe));
}

Range either(const Range& first, const Range& second) {
  if (first == second) {
    return first;
  }
  const auto onwards = [&](Interval from, Interval to) {
    return Interval{from.low, std::max(from.high, turned_to(to, from.low, first.bits).high)};
  };
  return range_of(std::ranges::min(onwards(first.ends, second.ends),
                                   onwards(second.ends, first.ends), {}, &Interval::length),
                  first.bits, first.surely & second.surely, first.maybe | second.maybe);
}

std::optional<Range> both(const Range& first, const Range& second) {
  const std::uint64_t surely = first.surely | second.surely;
  const std::uint64_t maybe = first.maybe & second.maybe;
  const std::optional<Interval> ends = overlap_of(first.ends, second.ends, first.bits);
  if (!ends || (surely & ~maybe) != 0) {
    return std::nullopt;
  }
  const Range shared = range_of(*ends, first.bits, surely, maybe);
  return overlap_of(shared.ends, *ends, first.bits) ? std::optional(shared) : std::nullopt;
}

} // namespace ptxres::flow
