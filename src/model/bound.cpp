#include "ptxres/model/bound.h"

#include "ptxres/support/arithmetic.h"

#include <algorithm>

namespace ptxres {
namespace {

/// `combine` must never fall when an argument rises. A side with no guess counts as its least.
template <typename Combine>
Bound combined(const Bound& left, const Bound& right, const Combine& combine) {
  return between(
      combine(left.least, right.least),
      left.most && right.most ? std::optional(combine(*left.most, *right.most)) : std::nullopt,
      std::max(left.reason, right.reason),
      left.likely || right.likely ? std::optional(combine(left.likely.value_or(left.least),
                                                          right.likely.value_or(right.least)))
                                  : std::nullopt);
}

} // namespace

Bound exactly(std::uint64_t value) { return {value, value, std::nullopt, Reason::none}; }

Bound between(std::uint64_t least, std::optional<std::uint64_t> most, Reason reason,
              std::optional<std::uint64_t> likely) {
  if (most && *most <= least) {
    return exactly(least);
  }
  if (likely) {
    likely = std::max(least, std::min(*likely, most.value_or(*likely)));
  }
  return {least, most, likely, reason};
}

Bound sum_of(const Bound& left, const Bound& right) {
  return combined(left, right, saturating_add);
}

Bound larger_of(const Bound& left, const Bound& right) {
  return combined(left, right, [](std::uint64_t a, std::uint64_t b) { return std::max(a, b); });
}

Bound smaller_of(const Bound& left, const Bound& right) {
  const auto smaller = [](std::optional<std::uint64_t> a, std::optional<std::uint64_t> b) {
    return a && b ? std::min(a, b) : std::max(a, b);
  };
  return between(std::min(left.least, right.least), smaller(left.most, right.most),
                 (left.least <= right.least ? left : right).reason,
                 smaller(left.likely, right.likely));
}

Bound rest_of(std::uint64_t whole, const Bound& part) {
  const auto rest = [&](std::uint64_t value) { return whole - std::min(whole, value); };
  return between(rest(part.most.value_or(whole)), rest(part.least), part.reason,
                 part.likely ? std::optional(rest(*part.likely)) : std::nullopt);
}

Outcome outcome_of(const Bound& figure, std::uint64_t limit) {
  if (figure.least > limit) {
    return Outcome::over;
  }
  if (figure.most && *figure.most <= limit) {
    return Outcome::within;
  }
  return figure.likely > limit ? Outcome::likely_over : Outcome::open;
}

} // namespace ptxres
