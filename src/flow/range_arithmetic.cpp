#include "ptxres/flow/calculate.h"
#include "ptxres/flow/range.h"

#include <algorithm>
#include <bit>

namespace ptxres::flow {
namespace {

Range sum_of(const Range& a, const Range& b) {
  // A bit is known where both inputs' are, and the least and the greatest sum carry alike.
  const std::uint64_t least = a.surely + b.surely;
  const std::uint64_t varying =
      (least ^ (a.maybe + b.maybe)) | (a.surely ^ a.maybe) | (b.surely ^ b.maybe);
  return range_of({a.ends.low + b.ends.low, a.ends.high + b.ends.high}, a.bits, least & ~varying,
                  least | varying);
}

Range complement_of(const Range& a) {
  return range_of({-1 - a.ends.high, -1 - a.ends.low}, a.bits, ~a.maybe, ~a.surely);
}

/// Nothing if it is too large to work out.
std::optional<Interval> product_of(Interval a, Interval b) {
  const auto size = [](Interval ends) { return std::max(-ends.low, ends.high); };
  if (std::min(size(a), size(b)) > power_of_two(60)) {
    return std::nullopt;
  }
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Interval{low, high};
}

Range product_of(const Range& a, const Range& b) {
  const Interval ends = product_of(a.ends, b.ends).value_or(anything(a.bits).ends);
  if (b.is_exact() && std::has_single_bit(b.surely)) {
    return range_of(ends, a.bits, a.surely * b.surely, a.maybe * b.surely);
  }
  const auto zeros = static_cast<unsigned>(std::countr_zero(a.maybe) + std::countr_zero(b.maybe));
  return range_of(ends, a.bits, 0, ~ones(zeros));
}

Range conjunction_of(const Range& a, const Range& b) {
  const std::uint64_t maybe = a.maybe & b.maybe;
  if (maybe == 0) {
    return exactly(0, a.bits);
  }
  // Only the bits up to the highest common one count. Each input loses at most those of its bits
  // that the other may lack.
  const auto width = static_cast<unsigned>(std::bit_width(maybe));
  const Interval left = read(a, width, false);
  const Interval right = read(b, width, false);
  const Wide low = std::max(left.low - (a.maybe & ~b.surely & ones(width)),
                            right.low - (b.maybe & ~a.surely & ones(width)));
  return range_of({std::max<Wide>(low, 0), std::min(left.high, right.high)}, a.bits,
                  a.surely & b.surely, maybe);
}

Range disjunction_of(const Range& a, const Range& b) {
  if ((a.maybe & b.maybe) == 0) {
    return sum_of(a, b);
  }
  return complement_of(conjunction_of(complement_of(a), complement_of(b)));
}

Range exclusion_of(const Range& a, const Range& b) {
  return sum_of(conjunction_of(a, complement_of(b)), conjunction_of(complement_of(a), b));
}

Range bitwise_xor(const Range& a, const Range& b) {
  if (b.surely == ones(b.bits)) {
    return complement_of(a);
  }
  const std::uint64_t varying = (a.surely ^ a.maybe) | (b.surely ^ b.maybe);
  const std::uint64_t flipped = a.surely ^ b.surely;
  return range_of(exclusion_of(a, b).ends, a.bits, flipped & ~varying, flipped | varying);
}

/// A count past the width shifts as far as the width does.
std::pair<unsigned, unsigned> shift_counts(const Range& count, unsigned bits) {
  const Interval ends = read(count, 32, false);
  return {static_cast<unsigned>(std::min<Wide>(ends.low, bits)),
          static_cast<unsigned>(std::min<Wide>(ends.high, bits))};
}

Range shifted_left(const Range& a, const Range& count) {
  const auto [least, most] = shift_counts(count, a.bits);
  return product_of(a,
                    range_of({power_of_two(least), power_of_two(most)}, a.bits, 0, ~ones(least)));
}

Range shifted_right(const Range& a, const Range& count, bool is_signed) {
  const auto [least, most] = shift_counts(count, a.bits);
  const Interval ends = read(a, a.bits, is_signed);
  const Interval result{std::min(ends.low >> least, ends.low >> most),
                        std::max(ends.high >> least, ends.high >> most)};
  if (least != most || most == a.bits) {
    return range_of(result, a.bits);
  }
  return range_of(result, a.bits, a.surely >> most, (a.maybe >> most) | ~ones(a.bits - most));
}

Range quotient_of(Interval a, Interval b, unsigned bits) {
  if (b.low <= 0) {
    return anything(bits);
  }
  return range_of(
      {std::min(a.low / b.low, a.low / b.high), std::max(a.high / b.low, a.high / b.high)}, bits);
}

Range remainder_of(Interval a, Interval b, unsigned bits) {
  if (b.low <= 0) { // PTX leaves a division by zero undefined.
    return anything(bits);
  }
  if (a.low >= 0 && b.low == b.high && a.low / b.low == a.high / b.low) {
    return range_of({a.low % b.low, a.high % b.low}, bits);
  }
  // The sign of a negative number's remainder depends on the machine.
  return range_of(a.low < 0 ? Interval{1 - b.high, b.high - 1}
                            : Interval{0, std::min(a.high, b.high - 1)},
                  bits);
}

/// The place of the field of `bfe` or `bfi`, if that is known and inside the number.
std::optional<std::pair<unsigned, unsigned>> field_of(const Range& start, const Range& length,
                                                      unsigned bits) {
  const auto first = static_cast<unsigned>(start.surely & 0xFFU);
  const auto count = static_cast<unsigned>(length.surely & 0xFFU);
  return start.is_exact() && length.is_exact() && count != 0 && first + count <= bits
             ? std::optional(std::pair(first, count))
             : std::nullopt;
}

Range truth(bool can_fail, bool can_hold) {
  return can_fail && can_hold ? anything(1) : exactly(can_hold ? 1 : 0, 1);
}

/// The operations that depend on how their inputs are ordered.
Range calculate_ordered(const Step& step, const Range& a, const Range& b) {
  const unsigned bits = step.bits;
  const Interval left = read(a, bits, step.is_signed);
  const Interval right = read(b, bits, step.is_signed);
  const auto one_of_them = [&](Interval ends) {
    return range_of(ends, bits, a.surely & b.surely, a.maybe | b.maybe);
  };
  switch (step.op) {
  case Op::multiply_high: {
    const std::optional<Interval> whole = product_of(left, right);
    return whole ? range_of({whole->low >> bits, whole->high >> bits}, bits) : anything(bits);
  }
  case Op::divide:
    return quotient_of(left, right, bits);
  case Op::remainder:
    return remainder_of(left, right, bits);
  case Op::minimum:
    return one_of_them({std::min(left.low, right.low), std::min(left.high, right.high)});
  case Op::maximum:
    return one_of_them({std::max(left.low, right.low), std::max(left.high, right.high)});
  case Op::less:
    return truth(left.high >= right.low, left.low < right.high);
  default:
    return anything(bits);
  }
}

Range calculate_exact(const Step& step, const std::array<Range, 4>& inputs) {
  std::array<Lanes, 4> numbers; // NOLINT(cppcoreguidelines-pro-type-member-init): one lane is read.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    numbers.at(i).front() = inputs.at(i).surely;
  }
  std::uint64_t result = 0;
  const Mask undefined = calculate(step, numbers, std::span(&result, 1));
  return undefined != 0 ? anything(result_width(step)) : exactly(result, result_width(step));
}

} // namespace

Range calculate(const Step& step, const std::array<Range, 4>& inputs) {
  if (std::ranges::all_of(inputs, &Range::is_exact)) {
    return calculate_exact(step, inputs);
  }
  const unsigned bits = step.bits;
  const Range a = resized(inputs[0], bits);
  const Range b = resized(inputs[1], bits);
  switch (step.op) {
  case Op::move:
  case Op::convert:
    return resized(a, result_width(step), step.is_signed);
  case Op::add:
    return sum_of(a, b);
  case Op::subtract:
    return complement_of(sum_of(complement_of(a), b));
  case Op::multiply:
    return product_of(a, b);
  case Op::multiply_wide:
    return product_of(resized(a, result_width(step), step.is_signed),
                      resized(b, result_width(step), step.is_signed));
  case Op::bit_and:
    return conjunction_of(a, b);
  case Op::bit_or:
    return disjunction_of(a, b);
  case Op::bit_xor:
    return bitwise_xor(a, b);
  case Op::shift_left:
    return shifted_left(a, inputs[1]);
  case Op::shift_right:
    return shifted_right(a, inputs[1], step.is_signed);
  case Op::extract:
    if (const auto field = field_of(inputs[1], inputs[2], bits)) {
      const Range lowered = shifted_right(a, exactly(field->first, 32), false);
      return resized(resized(lowered, field->second), bits, step.is_signed);
    }
    return anything(bits);
  case Op::insert:
    if (const auto field = field_of(inputs[2], inputs[3], bits)) {
      const Range raised =
          shifted_left(resized(resized(a, field->second), bits), exactly(field->first, 32));
      return sum_of(raised,
                    conjunction_of(b, exactly(~(ones(field->second) << field->first), bits)));
    }
    return anything(bits);
  case Op::count_ones:
    return range_of({0, std::popcount(a.maybe)}, bits);
  case Op::leading_zeros:
    return range_of({0, bits}, bits);
  case Op::equal:
    return truth(!a.is_exact() || a != b, both(a, b).has_value());
  default:
    return calculate_ordered(step, a, b);
  }
}

} // namespace ptxres::flow
