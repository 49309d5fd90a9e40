#pragma once

#include "ptxres/ptx/module.h"
#include "ptxres/support/numbering.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

/// What a register holds in the 32 lanes of a warp.
namespace ptxres::flow {

/// One bit for each lane.
using Mask = std::uint32_t;
inline constexpr Mask all_lanes = ~Mask{0};
using Lanes = std::array<std::uint64_t, warp_size>;

template <typename Visit> void for_each_lane(Mask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) {
    visit(static_cast<unsigned>(std::countr_zero(mask)));
  }
}

/// What a value was worked out from, whether or not it is known.
using Causes = std::uint32_t;
inline constexpr Causes by_thread = 1U << 0U;
inline constexpr Causes by_block_size = 1U << 1U;
inline constexpr Causes by_grid = 1U << 2U;
inline constexpr Causes by_argument = 1U << 3U;
/// It could be different on another path to the same step.
inline constexpr Causes by_path = 1U << 4U;
/// It is that of a cluster's first block. It gives addresses, but decides no condition.
inline constexpr Causes by_guess = 1U << 5U;

struct Value {
  /// The number in every lane, if `lanes` is 0.
  std::uint64_t number = 0;
  /// Otherwise the lanes' numbers, as a key of the warp's `LanePool`.
  std::uint32_t lanes = 0;
  Mask known = 0;
  /// The variable that it points into, or `none`.
  ptx::VariableId variable = ptx::none;
  Causes causes = 0;

  bool operator==(const Value&) const = default;
};

/// Holds each distinct set of 32 numbers once, so that values are small and quick to compare.
class LanePool {
public:
  /// A value with these numbers in its known lanes.
  Value value_of(Lanes numbers, Mask known);

  [[nodiscard]] std::uint64_t at(const Value& value, unsigned lane) const {
    return value.lanes == 0 ? value.number : entries_[value.lanes - 1].numbers[lane];
  }
  /// Fills `numbers` from the first lanes.
  void copy(const Value& value, std::span<std::uint64_t> numbers) const {
    if (value.lanes == 0) {
      std::ranges::fill(numbers, value.number);
    } else {
      std::copy_n(entries_[value.lanes - 1].numbers.begin(), numbers.size(), numbers.begin());
    }
  }
  /// The known lanes that are not 0.
  [[nodiscard]] Mask nonzero(const Value& value) const {
    return value.known & (value.lanes != 0    ? entries_[value.lanes - 1].nonzero
                          : value.number != 0 ? all_lanes
                                              : 0);
  }
  /// Lanes among which the least and the greatest number are, if all are known.
  [[nodiscard]] Mask extremes(const Value& value) const {
    return value.lanes == 0 ? 1 : entries_[value.lanes - 1].extremes;
  }
  /// `first` in the lanes of `mask`, and `second` in the others of `wanted`.
  Value blend(Mask mask, const Value& first, const Value& second, Mask wanted = all_lanes);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

private:
  struct Entry {
    Lanes numbers;
    Mask nonzero;
    Mask extremes;
  };

  std::vector<Entry> entries_;
  Numbering by_hash_;
};

/// A hash of plain bytes.
std::uint64_t hash_of(const void* bytes, std::size_t size, std::uint64_t seed = 0);

} // namespace ptxres::flow
