#include "ptxres/flow/calculate.h"
#include "ptxres/flow/range.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxres::flow {
namespace {

bool holds(const Range& range, std::uint64_t number) {
  number &= ones(range.bits);
  return (range.surely & ~number) == 0 && (number & ~range.maybe) == 0 &&
         ((number - range.ends.low) & ones(range.bits)) <= range.ends.length();
}

/// A few numbers, near each other or near the places where a type wraps, and a range of them.
struct Sample {
  std::array<std::uint64_t, 3> numbers{};
  Range range;
};

Sample sample(std::mt19937_64& random, unsigned bits) {
  const auto some_bits = [&](std::uint64_t most) { return random() & ones(random() % (most + 1)); };
  const std::array<std::uint64_t, 5> centres{0, 0, ones(bits - 1), some_bits(bits),
                                             ~some_bits(bits)};
  const std::uint64_t centre = centres.at(random() % centres.size());
  const std::uint64_t spread = some_bits(random() % 2 == 0 ? 6 : bits);
  const std::uint64_t below = random() % 4 == 0 ? spread / 2 : 0;
  Sample made;
  for (std::uint64_t& number : made.numbers) {
    number = (centre + (random() & spread) - below) & ones(bits);
    const Range one = exactly(number, bits);
    made.range = &number == made.numbers.data() ? one : either(made.range, one);
  }
  return made;
}

constexpr std::array widths{1U, 8U, 16U, 32U, 64U};

TEST(Range, HoldsEveryResult) {
  std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300'000; ++round) {
    const auto width = [&] {
      return static_cast<std::uint8_t>(widths.at(random() % widths.size()));
    };
    const Step step{.op = static_cast<Op>(random() % (static_cast<unsigned>(Op::less) + 1)),
                    .bits = width(),
                    .result_bits = width(),
                    .is_signed = random() % 2 == 0};
    std::array<Range, 4> ranges{};
    std::array<Lanes, 4> numbers{};
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const Sample input = sample(random, random() % 4 == 0 ? width() : step.bits);
      ranges.at(i) = input.range;
      std::ranges::copy(input.numbers, numbers.at(i).begin());
    }
    std::array<std::uint64_t, 3> results{};
    const Mask undefined = calculate(step, numbers, results);
    const Range range = calculate(step, ranges);
    for (const std::uint64_t result : results) {
      ASSERT_TRUE(undefined != 0 || holds(range, result))
          << "round " << round << ", operation " << static_cast<int>(step.op);
    }
  }
}

TEST(Range, KeepsEveryNumberThatTwoShare) {
  std::mt19937_64 random(2); // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 100'000; ++round) {
    const unsigned bits = widths.at(random() % widths.size());
    const Sample first = sample(random, bits);
    const std::uint64_t number = first.numbers.at(random() % first.numbers.size());
    const Range second = either(sample(random, bits).range, exactly(number, bits));
    const std::optional<Range> shared = both(first.range, second);
    ASSERT_TRUE(shared && holds(*shared, number)) << "round " << round;
  }
}

} // namespace
} // namespace ptxres::flow
