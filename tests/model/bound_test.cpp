#include "ptxres/model/bound.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <limits>
#include <random>

namespace ptxres {
namespace {

constexpr std::uint64_t largest_number = std::numeric_limits<std::uint64_t>::max();
constexpr int bound_trials = 20000;

bool holds(const Bound& bound, std::uint64_t value) {
  return bound.least <= value && value <= bound.most.value_or(largest_number);
}

bool is_in_order(const Bound& bound) {
  return holds(bound, bound.least) && holds(bound, bound.likely.value_or(bound.least));
}

/// A bound, and one of the values that it holds.
struct Sample {
  Bound bound;
  std::uint64_t value = 0;
};

class Bounds : public testing::Test {
protected:
  /// Few enough that they often meet, and some where a sum overflows.
  std::uint64_t number() { return random_() % 8 == 0 ? largest_number - small() : small(); }

  Sample sample() {
    std::array values{number(), number(), number()};
    std::ranges::sort(values);
    if (random_() % 4 == 0) {
      return {exactly(values[1]), values[1]};
    }
    const auto most = random_() % 3 == 0 ? std::nullopt : std::optional(values[2]);
    const auto likely = random_() % 2 == 0 ? std::nullopt : std::optional(number());
    return {between(values[0], most, Reason::callees, likely), values.at(random_() % 3)};
  }

private:
  std::uint64_t small() { return random_() % 12; }

  std::mt19937_64 random_{1};
};

TEST_F(Bounds, ArithmeticHoldsEveryResult) {
  for (int trial = 0; trial < bound_trials; ++trial) {
    const auto [left, a] = sample();
    const auto [right, b] = sample();
    const std::uint64_t whole = number();
    const std::uint64_t sum = a > largest_number - b ? largest_number : a + b;
    for (const auto& [bound, value] : {Sample{left, a}, Sample{sum_of(left, right), sum},
                                       Sample{larger_of(left, right), std::max(a, b)},
                                       Sample{smaller_of(left, right), std::min(a, b)},
                                       Sample{rest_of(whole, left), whole > a ? whole - a : 0}}) {
      ASSERT_TRUE(holds(bound, value)) << "trial " << trial;
      ASSERT_TRUE(is_in_order(bound)) << "trial " << trial;
    }
  }
}

TEST_F(Bounds, ExactValuesGiveExactResults) {
  EXPECT_EQ(sum_of(exactly(3), exactly(4)), exactly(7));
  EXPECT_EQ(larger_of(exactly(3), exactly(4)), exactly(4));
  EXPECT_EQ(smaller_of(exactly(3), exactly(4)), exactly(3));
  EXPECT_EQ(rest_of(10, exactly(4)), exactly(6));
  EXPECT_EQ(larger_of(between(1, 4, Reason::listing), exactly(4)), exactly(4));
}

TEST_F(Bounds, AnOutcomeIsTrueOfEveryValue) {
  for (int trial = 0; trial < bound_trials; ++trial) {
    const auto [bound, value] = sample();
    const std::uint64_t limit = number();
    const Outcome ruled_out = value > limit ? Outcome::within : Outcome::over;
    ASSERT_NE(outcome_of(bound, limit), ruled_out) << "trial " << trial;
  }
}

TEST_F(Bounds, EachOutcomeEndsAtItsOwnValue) {
  const Bound bound = between(10, 30, Reason::dynamic_size, 20);
  EXPECT_EQ(outcome_of(bound, 9), Outcome::over);
  EXPECT_EQ(outcome_of(bound, 10), Outcome::likely_over);
  EXPECT_EQ(outcome_of(bound, 19), Outcome::likely_over);
  EXPECT_EQ(outcome_of(bound, 20), Outcome::open);
  EXPECT_EQ(outcome_of(bound, 29), Outcome::open);
  EXPECT_EQ(outcome_of(bound, 30), Outcome::within);
}

TEST_F(Bounds, OneThatNobodyFilledInPassesNothing) {
  EXPECT_EQ(outcome_of({}, largest_number), Outcome::open);
}

} // namespace
} // namespace ptxres
