#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

namespace ptxres {

/// Gives each 64-bit key an id. It is asked once for each operand of a module, where
/// `std::unordered_map` spends most of its time dividing and allocating.
class Numbering {
public:
  /// The key's id, which is `fresh` if it had none. `fresh` must be below the largest number.
  std::uint32_t id_of(std::uint64_t key, std::uint32_t fresh) {
    if (2 * size_ >= slots_.size()) {
      grow();
    }
    Slot& slot = slot_for(key);
    if (slot.id == vacant) {
      slot = {key, fresh};
      ++size_;
    }
    return slot.id;
  }

private:
  static constexpr std::uint32_t vacant = std::numeric_limits<std::uint32_t>::max();

  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t id = vacant;
  };

  Slot& slot_for(std::uint64_t key) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    std::size_t at = (key * golden_ratio) >> std::countl_zero(slots_.size() - 1);
    while (slots_[at].id != vacant && slots_[at].key != key) {
      at = (at + 1) & (slots_.size() - 1);
    }
    return slots_[at];
  }

  void grow();

  /// Their number is 0 or a power of two.
  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

} // namespace ptxres
