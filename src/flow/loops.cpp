#include "ptxres/flow/loops.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

constexpr unsigned most_counted_rounds = 1024;
/// A round in which a range spreads counts as this many, since its stride is not known.
constexpr unsigned spreading_round = 8;
/// A range first grows only as far as it must, which finds the last stage of a pipeline. Then it
/// leaps to the numbers that it is compared with, then to the ends of a signed type.
constexpr unsigned small_growths = 8;
constexpr unsigned leaps = 4;
/// Past the first of these, ranges leap from their second growth on. Past the second, no loop is
/// followed round by round.
constexpr std::uint64_t most_patient_steps = 3'000;
constexpr std::uint64_t most_counting_steps = 40'000;

/// The least interval around `ends` that stops at, or just short of, numbers which terms from
/// `first` on compare with one of `unknowns`.
Interval stops_around(const Terms& terms, TermId first, std::uint64_t unknowns, Interval ends,
                      Interval stops) {
  for (TermId id = first; id < terms.size(); ++id) {
    const Step* const step = terms[id].step;
    if (step == nullptr || (terms[id].unknowns & unknowns) == 0 ||
        (step->op != Op::less && step->op != Op::equal && step->op != Op::minimum &&
         step->op != Op::maximum && step->op != Op::remainder && step->op != Op::bit_and)) {
      continue;
    }
    for (const std::size_t side : {0U, 1U}) {
      const Term& other = terms[terms[id].inputs.at(side)];
      const Interval limit = read(other.range, step->bits, true);
      for (Wide gap = 0; gap <= 1 && (other.unknowns & unknowns) == 0; ++gap) {
        if (limit.high - gap >= ends.high) {
          stops.high = std::min(stops.high, limit.high - gap);
        }
        if (limit.low + gap <= ends.low) {
          stops.low = std::max(stops.low, limit.low + gap);
        }
      }
    }
  }
  return stops;
}

} // namespace

State merged(Terms& terms, const State& first, const State& second) {
  State state;
  state.values.reserve(first.values.size());
  for (std::size_t i = 0; i < first.values.size(); ++i) {
    state.values.push_back(
        terms.merged(first.values[i], first.facts, second.values[i], second.facts));
  }
  for (const Fact& fact : first.facts) {
    const auto other = std::ranges::find(second.facts, fact.term, &Fact::term);
    if (other == second.facts.end()) {
      continue;
    }
    if (const Range range = either(fact.range, other->range); range != terms[fact.term].range) {
      state.facts.push_back({fact.term, range});
    }
  }
  return state;
}

void Loop::enter(const State& state) {
  start_ = state;
  first_own_ = none;
  rounds_ = 0;
  has_near_end_ = false;
  growths_.assign(state.values.size(), 0);
  is_endless_.resize(state.values.size());
}

std::optional<State> Loop::repeat(Terms& terms, const State& state, std::uint64_t steps) {
  if (start_.values.size() != state.values.size()) { // It was entered in the middle.
    enter(state);
    return state;
  }
  const bool counts = std::exchange(has_near_end_, false) && steps < most_counting_steps &&
                      ++rounds_ <= most_counted_rounds;
  State next{.values = start_.values};
  std::ranges::copy_if(start_.facts, std::back_inserter(next.facts), [&](const Fact& fact) {
    const auto now = std::ranges::find(state.facts, fact.term, &Fact::term);
    return now != state.facts.end() && either(fact.range, now->range) == fact.range;
  });
  bool is_new = first_own_ == none || next.facts.size() != start_.facts.size();
  bool spreads = false;
  const TermId first_own = terms.size();
  for (std::size_t i = 0; i < state.values.size(); ++i) {
    const TermId old = start_.values[i];
    if (old == state.values[i]) {
      continue;
    }
    const Range before = terms.range_given(old, start_.facts);
    const Range now = terms.range_given(state.values[i], state.facts);
    const Range grown = either(before, now);
    const Origin origin = either(terms[old].origin, terms[state.values[i]].origin);
    spreads |= now.ends.length() > before.ends.length();
    is_new |= old < first_own_ || grown != before || origin != terms[old].origin;
    next.values[i] =
        terms.unknown(counts            ? now
                      : grown == before ? before
                                        : widened(terms, i, grown, steps > most_patient_steps),
                      origin);
  }
  if (!is_new) {
    return std::nullopt;
  }
  first_own_ = first_own;
  rounds_ += spreads ? spreading_round - 1 : 0;
  if (counts) { // What the rounds so far have shown of its end can be what ends it.
    next.facts = state.facts;
  }
  return start_ = std::move(next);
}

Range Loop::widened(const Terms& terms, std::size_t index, const Range& grown, bool hurries) {
  unsigned& growths = growths_[index];
  growths = std::max(growths + 1, is_endless_[index] ? small_growths + leaps + 1 : 0);
  if (hurries && growths > 1) {
    growths = std::max(growths, small_growths + 1);
  }
  if (growths <= small_growths) {
    return grown;
  }
  if (growths > small_growths + leaps + 4) {
    return anything(grown.bits);
  }
  const Term& old = terms[start_.values[index]];
  const Interval before = read(old.range, grown.bits, true);
  const Interval ends = read(grown, grown.bits, true);
  const Interval limits = limits_of(grown.bits, true);
  const Interval stops = growths <= small_growths + leaps
                             ? stops_around(terms, first_own_, old.unknowns, ends, limits)
                             : limits;
  const Interval wider{ends.low < before.low ? stops.low : ends.low,
                       ends.high > before.high ? stops.high : ends.high};
  is_endless_[index] = wider.low == limits.low || wider.high == limits.high;
  // Of its bits, only the lowest are likely to stay as they are.
  const std::uint64_t varying = grown.surely ^ grown.maybe;
  const std::uint64_t fixed = ~varying & (varying - 1);
  return range_of(wider, grown.bits, grown.surely & fixed, grown.maybe | ~fixed);
}

} // namespace ptxres::flow
