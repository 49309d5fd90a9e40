#include "ptxres/flow/terms.h"

#include "ptxres/flow/remainders.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

/// Each of these bounds the work of one question. Stopping early only leaves a range wider.
constexpr unsigned most_recalculations = 24;
constexpr std::size_t most_claims = 16;
constexpr std::size_t most_facts = 24;

Origin origin_of(Op op, Origin left, Origin right) {
  if (left == Origin::dynamic_array || right == Origin::dynamic_array) {
    return Origin::dynamic_array;
  }
  const bool keeps_left = op == Op::move || op == Op::convert || op == Op::subtract;
  const bool keeps_one = op == Op::add || (keeps_left && right == Origin::number);
  return left != right && keeps_one ? Origin::static_variable : Origin::number;
}

/// `range` without one number, where that is at an end of it.
Range without(const Range& range, const Range& number) {
  if (!number.is_exact() || range.is_exact()) {
    return range;
  }
  const Wide excluded = number.ends.low;
  return both(range, range_of({excluded + 1, excluded + ones(range.bits)}, range.bits))
      .value_or(range);
}

} // namespace

Origin either(Origin first, Origin second) {
  return first == second ? first : origin_of(Op::select, first, second);
}

TermId Terms::unknown(const Range& range, Origin origin) {
  const std::uint64_t mark = range.is_exact() ? 0 : std::uint64_t{1} << (unknown_count_++ % 64);
  terms_.push_back({.range = range, .unknowns = mark, .origin = origin});
  return size() - 1;
}

TermId Terms::result(const Step& step, const std::array<TermId, 4>& inputs, unsigned bits,
                     const Facts& facts) {
  const auto origin = [&](TermId id) { return id == none ? Origin::number : terms_[id].origin; };
  const bool copies = step.op == Op::move || step.op == Op::convert;
  if (copies && terms_[inputs[0]].range.bits == bits &&
      bits <= std::min<unsigned>(step.bits, result_width(step))) {
    return inputs[0];
  }
  Term term{.step = &step, .inputs = inputs};
  std::array<Range, 4> ranges{};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const TermId id = inputs.at(i); id != none) {
      const auto fact = std::ranges::find(facts, id, &Fact::term);
      ranges.at(i) = fact != facts.end() ? fact->range : terms_[id].range;
      term.unknowns |= terms_[id].unknowns;
    }
  }
  if (step.op == Op::select) {
    term.range = selected(inputs, bits, facts);
    term.origin = either(origin(inputs[0]), origin(inputs[1]));
  } else {
    term.range = calculate(step, ranges);
    if (const std::optional<Range> rest = remainder_in(*this, term, facts)) {
      term.range = both(term.range, *rest).value_or(term.range);
    }
    term.range = resized(term.range, bits);
    term.origin = origin_of(step.op, origin(inputs[0]), origin(inputs[1]));
  }
  terms_.push_back(term);
  return size() - 1;
}

Range Terms::selected(const std::array<TermId, 4>& inputs, unsigned bits,
                      const Facts& facts) const {
  std::optional<Range> range;
  for (const bool holds : {true, false}) {
    if (const std::optional<Facts> side = assuming(inputs[2], holds, facts)) {
      const Range chosen = resized(range_given(inputs[holds ? 0 : 1], *side), bits);
      range = either(range.value_or(chosen), chosen);
    }
  }
  return range.value_or(anything(bits));
}

TermId Terms::merged(TermId first, const Facts& first_facts, TermId second,
                     const Facts& second_facts) {
  return first == second
             ? first
             : unknown(either(range_given(first, first_facts), range_given(second, second_facts)),
                       either(terms_[first].origin, terms_[second].origin));
}

Range Terms::range_given(TermId id, const Facts& facts) const {
  std::uint64_t narrowed = 0;
  for (const Fact& fact : facts) {
    narrowed |= terms_[fact.term].unknowns;
  }
  unsigned effort = most_recalculations;
  return recalculated(id, facts, narrowed, effort);
}

// NOLINTNEXTLINE(misc-no-recursion): `effort` bounds the depth.
Range Terms::recalculated(TermId id, const Facts& facts, std::uint64_t narrowed,
                          unsigned& effort) const {
  const Term& term = terms_[id];
  if ((term.unknowns & narrowed) == 0 || term.range.is_exact()) {
    return term.range;
  }
  const auto fact = std::ranges::find(facts, id, &Fact::term);
  const Range known = fact != facts.end() ? fact->range : term.range;
  if (term.step == nullptr || effort == 0 || known.is_exact()) {
    return known;
  }
  --effort;
  std::array<Range, 4> ranges{};
  bool has_narrowed = false;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (const TermId input = term.inputs.at(i); input != none) {
      ranges.at(i) = recalculated(input, facts, narrowed, effort);
      has_narrowed |= ranges.at(i) != terms_[input].range;
    }
  }
  if (!has_narrowed) {
    return known;
  }
  const auto side = [&](bool holds) { return resized(ranges.at(holds ? 0 : 1), known.bits); };
  const Range fresh =
      term.step->op == Op::select
          ? either(side((ranges[2].surely & 1U) != 0), side((ranges[2].maybe & 1U) != 0))
          : resized(calculate(*term.step, ranges), known.bits);
  return both(known, fresh).value_or(known);
}

std::optional<Facts> Terms::assuming(TermId predicate, bool holds, Facts facts) const {
  if (const Range& range = terms_[predicate].range; range.bits != 1) {
    const bool is_refuted = ((holds ? ~range.maybe : range.surely) & 1U) != 0;
    return is_refuted ? std::nullopt : std::optional(std::move(facts));
  }
  Facts claims{{predicate, exactly(holds ? 1 : 0, 1)}};
  for (std::size_t next = 0; next < claims.size() && next < most_claims; ++next) {
    const Fact claim = claims[next];
    const Range before = range_given(claim.term, facts);
    const std::optional<Range> after = both(before, claim.range);
    if (!after) {
      return std::nullopt;
    }
    if (*after == before) {
      continue;
    }
    std::erase_if(facts, [&](const Fact& fact) { return fact.term == claim.term; });
    if (facts.size() == most_facts) {
      facts.erase(facts.begin());
    }
    facts.push_back({claim.term, *after});
    if (terms_[claim.term].step != nullptr) {
      add_causes(terms_[claim.term], *after, facts, claims);
    }
  }
  return facts;
}

void Terms::add_causes(const Term& term, const Range& range, const Facts& facts,
                       Facts& claims) const {
  const Step& step = *term.step;
  const unsigned bits = step.bits;
  // A claim about the low bits of a wider term is not one about the term.
  const auto claim = [&](std::size_t input, const Range& claimed) {
    if (terms_[term.inputs.at(input)].range.bits == claimed.bits) {
      claims.push_back({term.inputs.at(input), claimed});
    }
  };
  const auto input = [&](std::size_t index) {
    return resized(range_given(term.inputs.at(index), facts), bits);
  };
  const auto undone = [&](Op op, const Range& left, const Range& right) {
    return calculate({.op = op, .bits = step.bits}, {left, right, Range(), Range()});
  };
  if (range.bits != result_width(step)) {
    if (step.op == Op::convert && range.bits >= bits && range.bits < step.result_bits) {
      claim(0, resized(range, bits));
    }
    return;
  }
  const bool holds = range.surely != 0;
  switch (step.op) {
  case Op::move:
  case Op::convert:
    if (range.bits >= bits) {
      claim(0, resized(range, bits));
    }
    break;
  case Op::add:
    claim(0, undone(Op::subtract, range, input(1)));
    claim(1, undone(Op::subtract, range, input(0)));
    break;
  case Op::subtract:
    claim(0, undone(Op::add, range, input(1)));
    claim(1, undone(Op::subtract, input(0), range));
    break;
  case Op::bit_xor:
    claim(0, undone(Op::bit_xor, range, input(1)));
    break;
  case Op::bit_and:
  case Op::bit_or:
    for (const std::size_t index : {0U, 1U}) {
      // An input has a bit of the result wherever the other input cannot account for that bit.
      const Range other = input(1 - index);
      claim(index, step.op == Op::bit_and ? range_of(anything(bits).ends, bits, range.surely,
                                                     range.maybe | ~other.surely)
                                          : range_of({0, read(range, bits, false).high}, bits,
                                                     range.surely & ~other.maybe, range.maybe));
    }
    break;
  case Op::equal:
    claim(0, holds ? input(1) : without(input(0), input(1)));
    claim(1, holds ? input(0) : without(input(1), input(0)));
    break;
  case Op::less: {
    const std::size_t lesser = holds ? 0 : 1;
    const Wide gap = holds ? 1 : 0;
    const Interval limits = limits_of(bits, step.is_signed);
    const Wide most = read(input(1 - lesser), bits, step.is_signed).high - gap;
    const Wide least = read(input(lesser), bits, step.is_signed).low + gap;
    claim(lesser, range_of({limits.low, std::max(most, limits.low)}, bits));
    claim(1 - lesser, range_of({std::min(least, limits.high), limits.high}, bits));
    break;
  }
  default:
    break;
  }
}

} // namespace ptxres::flow
