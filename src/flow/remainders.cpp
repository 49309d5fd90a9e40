#include "ptxres/flow/remainders.h"

#include <algorithm>
#include <bit>

namespace ptxres::flow {
namespace {

/// A value as `(slope * x + error) / 2^scale`, give or take whole turns of its register.
struct Line {
  Wide slope = 0;
  Interval error;
  unsigned scale = 0;
};

/// Follows terms as lines in one number `x` of at most 32 bits.
class LineFinder {
public:
  LineFinder(const Terms& terms, TermId x, Interval values)
      : terms_(&terms), x_(x), values_(values) {}

  [[nodiscard]] Interval ends_of(const Line& line) const {
    const auto [low, high] = std::minmax({line.slope * values_.low, line.slope * values_.high});
    return {-(-(low + line.error.low) >> line.scale), (high + line.error.high) >> line.scale};
  }

  // NOLINTNEXTLINE(misc-no-recursion): `effort_` bounds the depth.
  std::optional<Line> line_of(const Term& term) {
    if (term.step == nullptr || term.step->op == Op::select || effort_ == 0 ||
        term.range.bits > result_width(*term.step)) {
      return std::nullopt;
    }
    --effort_;
    std::array<Line, 2> lines{};
    for (std::size_t i = 0; i < lines.size() && term.inputs.at(i) != none; ++i) {
      const Term& input = (*terms_)[term.inputs.at(i)];
      const std::optional<Line> line = term.inputs.at(i) == x_ ? Line{.slope = 1}
                                       : input.range.is_exact()
                                           ? Line{.error = read(input.range, term.step->bits, true)}
                                           : line_of(input);
      if (!line || !is_small(*line) ||
          (input.range.bits < term.step->bits && !input.range.is_exact())) {
        return std::nullopt;
      }
      lines.at(i) = *line;
    }
    const std::optional<Line> line = combined(term, lines[0], lines[1]);
    return line && is_small(*line) ? line : std::nullopt;
  }

private:
  /// Whether it can be worked with, and nothing overflow.
  static bool is_small(const Line& line) {
    return line.scale <= 52 && std::max(-line.slope, line.slope) <= power_of_two(54) &&
           std::max(-line.error.low, line.error.high) <= power_of_two(72);
  }

  static Line times(const Line& line, Wide factor) {
    const auto [low, high] = std::minmax({line.error.low * factor, line.error.high * factor});
    return {line.slope * factor, {low, high}, line.scale};
  }

  static Line plus(const Line& first, const Line& second) {
    const unsigned scale = std::max(first.scale, second.scale);
    const Line a = times(first, power_of_two(scale - first.scale));
    const Line b = times(second, power_of_two(scale - second.scale));
    return {a.slope + b.slope, {a.error.low + b.error.low, a.error.high + b.error.high}, scale};
  }

  /// Divided by `2^count`, and rounded down.
  [[nodiscard]] Line lowered(Line line, unsigned count) const {
    const Interval ends = ends_of(line);
    if (ends.low >> count == ends.high >> count) {
      return {.error = {ends.low >> count, ends.low >> count}};
    }
    line.error.low -= Wide{ones(count)} << line.scale;
    line.scale += count;
    return line;
  }

  /// The line of the first input as a term's step reads it. Nothing if that may wrap along it.
  [[nodiscard]] std::optional<Line> as_read(const Term& term, const Line& line) const {
    const Step& step = *term.step;
    const Wide turn = power_of_two(step.bits);
    const Interval ends = ends_of(line);
    const Interval possible = read((*terms_)[term.inputs[0]].range, step.bits, step.is_signed);
    // The most whole turns that can lie between the two must also be the fewest.
    const Wide excess = (ends.high - possible.low) & -turn;
    const Line turned = plus(line, {.error = {-excess, -excess}});
    return ends.low - possible.high > excess - turn && is_small(turned) ? std::optional(turned)
                                                                        : std::nullopt;
  }

  [[nodiscard]] std::optional<Line> combined(const Term& term, const Line& a, const Line& b) const {
    const Step& step = *term.step;
    if (step.op == Op::add || step.op == Op::subtract) {
      return plus(a, times(b, step.op == Op::add ? 1 : -1));
    }
    const Wide number = b.error.low;
    if (b.slope != 0 || b.scale != 0 || b.error.length() != 0 ||
        std::max(-number, number) > power_of_two(32)) {
      return std::nullopt;
    }
    const bool is_count = number >= 0 && number < 48;
    const std::optional<Line> left = as_read(term, a);
    const Wide right =
        read(exactly(static_cast<std::uint64_t>(number), 64), step.bits, step.is_signed).low;
    switch (step.op) {
    case Op::convert:
      return step.result_bits <= step.bits ? a : left;
    case Op::multiply:
      return times(a, number);
    case Op::shift_left:
      return is_count ? std::optional(times(a, Wide{1} << number)) : std::nullopt;
    case Op::shift_right:
      return left && is_count ? std::optional(lowered(*left, static_cast<unsigned>(number)))
                              : std::nullopt;
    case Op::multiply_wide:
    case Op::multiply_high:
      if (!left || step.bits > 32 || left->scale > 8) {
        return std::nullopt;
      }
      return lowered(times(*left, right), step.op == Op::multiply_high ? step.bits : 0);
    case Op::bit_and: // A mask of leading bits takes off at most the others.
      return number < 0 ? std::optional(plus(a, {.error = {number + 1, 0}})) : std::nullopt;
    default:
      return std::nullopt;
    }
  }

  const Terms* terms_;
  TermId x_;
  Interval values_;
  unsigned effort_ = 24;
};

/// What a term is made of by masks alone, and the bits that they keep of it.
std::pair<TermId, std::uint64_t> unmasked(const Terms& terms, TermId id) {
  std::uint64_t kept = ones(terms[id].range.bits);
  for (unsigned depth = 0; depth < 2; ++depth) {
    const Term& term = terms[id];
    if (term.step == nullptr || term.step->op != Op::bit_and ||
        !terms[term.inputs[1]].range.is_exact()) {
      break;
    }
    kept &= terms[term.inputs[1]].range.surely & ones(term.step->bits);
    id = term.inputs[0];
  }
  return {id, kept};
}

/// `x - (x & 3)` is a multiple of 4. An unrolled loop counts that many rounds.
std::optional<Range> cleared_in(const Terms& terms, const Term& term) {
  const auto [left, left_mask] = unmasked(terms, term.inputs[0]);
  const auto [right, right_mask] = unmasked(terms, term.inputs[1]);
  if (term.step->op != Op::subtract || left != right) {
    return std::nullopt;
  }
  const auto zeros = static_cast<unsigned>(std::countr_zero(left_mask ^ right_mask));
  return range_of(anything(term.step->bits).ends, term.step->bits, 0, ~ones(zeros));
}

} // namespace

std::optional<Range> remainder_in(const Terms& terms, const Term& term, const Facts& facts) {
  const Step& step = *term.step;
  if ((step.op != Op::add && step.op != Op::subtract) || term.range.is_exact() ||
      (terms[term.inputs[0]].unknowns & terms[term.inputs[1]].unknowns) == 0) {
    return std::nullopt;
  }
  if (const std::optional<Range> cleared = cleared_in(terms, term)) {
    return cleared;
  }
  const TermId x = std::min(term.inputs[0], term.inputs[1]);
  if (step.bits > 32 || terms[x].range.bits != step.bits) {
    return std::nullopt;
  }
  // Each sign is rounded in its own way.
  const Interval values = read(terms.range_given(x, facts), step.bits, true);
  std::optional<Range> range;
  for (const Interval half : {Interval{values.low, std::min<Wide>(values.high, -1)},
                              Interval{std::max<Wide>(values.low, 0), values.high}}) {
    if (half.length() < 0) {
      continue;
    }
    LineFinder finder(terms, x, half);
    const std::optional<Line> line = finder.line_of(term);
    if (!line || finder.ends_of(*line).length() < 0) {
      return std::nullopt;
    }
    const Range part = range_of(finder.ends_of(*line), step.bits);
    range = either(range.value_or(part), part);
  }
  return range;
}

} // namespace ptxres::flow
