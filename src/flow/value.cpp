#include "ptxres/flow/value.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ptxres::flow {

std::uint64_t hash_of(const void* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits(bytes, size) ^ (seed * 0x9E3779B97F4A7C15U);
}

Value LanePool::value_of(Lanes numbers, Mask known) {
  if (known == 0) {
    return {};
  }
  // Unknown lanes repeat a known one, so that equal values have equal keys.
  const std::uint64_t first = numbers[static_cast<unsigned>(std::countr_zero(known))];
  for_each_lane(~known, [&](unsigned lane) { numbers[lane] = first; });
  std::uint64_t differences = 0;
  for (const std::uint64_t number : numbers) {
    differences |= number ^ first;
  }
  if (differences == 0) {
    return {.number = first, .known = known};
  }
  const auto fresh = static_cast<std::uint32_t>(entries_.size() + 1);
  // Different numbers with one hash take the hashes after it.
  for (std::uint64_t hash = hash_of(numbers.data(), sizeof numbers);; ++hash) {
    const std::uint32_t key = by_hash_.id_of(hash, fresh);
    if (key == fresh) {
      break;
    }
    if (entries_[key - 1].numbers == numbers) {
      return {.lanes = key, .known = known};
    }
  }
  Mask nonzero = 0;
  unsigned least = 0;
  unsigned greatest = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    nonzero |= (numbers[lane] != 0 ? 1U : 0U) << lane;
    least = numbers[lane] < numbers[least] ? lane : least;
    greatest = numbers[lane] > numbers[greatest] ? lane : greatest;
  }
  // Numbers that are far apart can change places when they wrap to an address.
  constexpr std::uint64_t near = 1U << 20U;
  const bool are_near = numbers[greatest] - numbers[least] < near;
  entries_.push_back({numbers, nonzero, are_near ? (1U << least) | (1U << greatest) : all_lanes});
  return {.lanes = fresh, .known = known};
}

Value LanePool::blend(Mask mask, const Value& first, const Value& second, Mask wanted) {
  if (first == second || (wanted & ~mask) == 0) {
    return first;
  }
  if ((wanted & mask) == 0) {
    return second;
  }
  const Mask from_first = first.known & mask & wanted;
  const Mask from_second = second.known & ~mask & wanted;
  Lanes numbers{};
  for_each_lane(from_first, [&](unsigned lane) { numbers[lane] = at(first, lane); });
  for_each_lane(from_second, [&](unsigned lane) { numbers[lane] = at(second, lane); });
  // A value points into one variable at most.
  const bool is_mixed = from_first != 0 && from_second != 0 && first.variable != second.variable;
  Value blended = value_of(numbers, is_mixed ? 0 : from_first | from_second);
  blended.variable = is_mixed ? ptx::none : from_first != 0 ? first.variable : second.variable;
  blended.causes = first.causes | second.causes | by_thread;
  return blended;
}

} // namespace ptxres::flow
