#include "ptxres/flow/calculate.h"

#include "ptxres/flow/range.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

using Number = std::uint64_t;

/// The low `bits` of a number, extended to 64 with zeros or with the sign.
constexpr Number extend(Number number, Number bits, bool is_signed) {
  const Number sign = is_signed && bits != 0 && bits < 64 ? Number{1} << (bits - 1) : 0;
  return ((number & ones(bits)) ^ sign) - sign;
}

Number extract(const Step& step, Number number, Number start, Number length) {
  start &= 0xFFU;
  length &= 0xFFU;
  if (length == 0) {
    return 0;
  }
  // Bits past the top of the number are its sign, or zeros.
  const Number whole = extend(number, step.bits, step.is_signed);
  const Number shifted =
      step.is_signed
          ? static_cast<Number>(static_cast<std::int64_t>(whole) >> std::min<Number>(start, 63))
      : start < 64 ? whole >> start
                   : 0;
  return extend(shifted, length, step.is_signed);
}

Number insert(Number field, Number into, Number start, Number length) {
  start &= 0xFFU;
  const Number mask = start < 64 ? ones(length & 0xFFU) << start : 0;
  return (into & ~mask) | ((field << (start & 63U)) & mask);
}

Number permute(Number low, Number high, Number selectors) {
  const Number bytes = (low & ones(32)) | (high << 32U);
  Number result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const Number selector = selectors >> (4 * i);
    const Number byte = (bytes >> (8 * (selector & 7U))) & 0xFFU;
    result |= ((selector & 8U) == 0 ? byte : byte < 0x80 ? 0 : 0xFF) << (8 * i);
  }
  return result;
}

Number logic3(Number a, Number b, Number c, Number table) {
  Number result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const Number term =
        ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
    result |= ((table >> row) & 1U) != 0 ? term : 0;
  }
  return result;
}

/// The operations that are rare enough to be chosen anew for each lane.
Number calculate_rare(const Step& step, Number a, Number b, Number c, Number d) {
  const auto wide = [&](Number number) {
    const Number whole = extend(number, step.bits, step.is_signed);
    return step.is_signed ? Wide{static_cast<std::int64_t>(whole)} : Wide{whole};
  };
  const Number pair = (a & ones(32)) | (b << 32U);
  switch (step.op) {
  case Op::multiply_high: {
    __extension__ using Unsigned = unsigned __int128;
    return static_cast<Number>((static_cast<Unsigned>(wide(a)) * static_cast<Unsigned>(wide(b))) >>
                               step.bits);
  }
  case Op::divide:
    return wide(b) == 0 ? 0 : static_cast<Number>(wide(a) / wide(b));
  case Op::remainder:
    return wide(b) == 0 ? 0 : static_cast<Number>(wide(a) % wide(b));
  case Op::minimum:
    return wide(a) < wide(b) ? a : b;
  case Op::maximum:
    return wide(a) < wide(b) ? b : a;
  case Op::funnel_left:
    return (pair << (c & 31U)) >> 32U;
  case Op::funnel_right:
    return pair >> (c & 31U);
  case Op::extract:
    return extract(step, a, b, c);
  case Op::insert:
    return insert(a, b, c, d);
  case Op::permute:
    return permute(a, b, c);
  case Op::logic3:
    return logic3(a, b, c, d);
  case Op::count_ones:
    return static_cast<Number>(std::popcount(a & ones(step.bits)));
  default:
    return step.bits - static_cast<Number>(std::bit_width(a & ones(step.bits)));
  }
}

} // namespace

Mask calculate(const Step& step, const std::array<Lanes, 4>& inputs,
               std::span<std::uint64_t> results) {
  const Number kept = ones(result_width(step));
  const auto whole = [&](Number number) { return extend(number, step.bits, step.is_signed); };
  const auto each = [&](const auto& function) {
    for (std::size_t lane = 0; lane < results.size(); ++lane) {
      results[lane] = function(inputs[0][lane], inputs[1][lane]) & kept;
    }
    return Mask{0};
  };
  const Number sign = step.is_signed ? Number{1} << 63U : 0;
  switch (step.op) {
  case Op::move:
  case Op::convert:
    return each([&](Number a, Number /*unused*/) { return whole(a); });
  case Op::add:
    return each(std::plus());
  case Op::subtract:
    return each(std::minus());
  case Op::multiply:
  case Op::multiply_wide:
    return each([&](Number a, Number b) { return whole(a) * whole(b); });
  case Op::bit_and:
    return each(std::bit_and());
  case Op::bit_or:
    return each(std::bit_or());
  case Op::bit_xor:
    return each(std::bit_xor());
  case Op::shift_left:
    return each([](Number a, Number b) { return (b & ones(32)) < 64 ? a << (b & 63U) : 0; });
  case Op::shift_right: // Flipping the sign bit makes an arithmetic shift a logical one.
    return each([&](Number a, Number b) {
      const Number count = std::min<Number>(b & ones(32), 63);
      return (b & ones(32)) > 63 && !step.is_signed
                 ? 0
                 : ((whole(a) ^ sign) >> count) - (sign >> count);
    });
  case Op::equal:
    return each([&](Number a, Number b) { return static_cast<Number>(whole(a) == whole(b)); });
  case Op::less:
    return each([&](Number a, Number b) {
      return static_cast<Number>((whole(a) ^ sign) < (whole(b) ^ sign));
    });
  default:
    break;
  }
  Mask undefined = 0;
  for (std::size_t lane = 0; lane < results.size(); ++lane) {
    results[lane] =
        calculate_rare(step, inputs[0][lane], inputs[1][lane], inputs[2][lane], inputs[3][lane]) &
        kept;
    const bool divides = step.op == Op::divide || step.op == Op::remainder;
    undefined |= (divides && whole(inputs[1][lane]) == 0 ? 1U : 0U) << lane;
  }
  return undefined;
}

} // namespace ptxres::flow
