#include "ptxres/host/state.h"

#include <algorithm>
#include <utility>

/// What is still known where two paths meet.
namespace ptxres::host {

Value State::either(const Value& left, const Value& right) const {
  if (left == right) {
    return left;
  }
  // A half that differs is given up whole, or a loop's counter would lose one bit a round.
  Value result = blur(left, right);
  for (const std::uint64_t half : {mask_of(4), ~mask_of(4)}) {
    if ((((left.bits ^ right.bits) | (left.known & ~right.known)) & left.known & half) == 0) {
      result.known |= left.known & half;
    }
  }
  result.bits = left.bits & result.known;
  return result;
}

bool State::weaken(Value& value, const Value& other) const {
  if (value == other) {
    return false;
  }
  const Value before = std::exchange(value, either(value, other));
  return value != before;
}

bool State::merge_slots(const State& other) {

  if (std::ranges::equal(slots_, other.slots_, {}, &Slot::offset, &Slot::offset)) {
    bool changed = false;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      changed |= weaken(slots_[i].value, other.slots_[i].value) ||
                 (other.slots_[i].is_fresh && !slots_[i].is_fresh);
      slots_[i].is_fresh |= other.slots_[i].is_fresh;
    }
    return changed;
  }
  std::vector<Slot> merged;
  merged.reserve(slots_.size() + other.slots_.size());
  bool changed = false;
  auto own = slots_.cbegin();
  auto theirs = other.slots_.cbegin();
  while (own != slots_.end() || theirs != other.slots_.end()) {
    const std::int64_t offset =
        std::min(own == slots_.end() ? 2 * largest_offset : own->offset,
                 theirs == other.slots_.end() ? 2 * largest_offset : theirs->offset);
    const Slot left = own != slots_.end() && own->offset == offset ? *own++ : Slot();
    const Slot right =
        theirs != other.slots_.end() && theirs->offset == offset ? *theirs++ : Slot();
    const Slot slot{offset, either(left.value, right.value), left.is_fresh || right.is_fresh};
    if (slot.is_fresh || slot.value != Value()) {
      merged.push_back(slot);
    }
    changed |= slot.is_fresh != left.is_fresh || slot.value != left.value;
  }
  while (merged.size() > most_slots) {
    give_away(merged.back().value);
    merged.pop_back();
  }
  slots_ = std::move(merged);
  return changed;
}

bool State::merge_pending(const Pending& other) {
  std::vector<Configuration>& own = pending.known;
  const std::size_t common = std::min(own.size(), other.known.size());
  const bool has_unknown =
      pending.has_unknown || other.has_unknown || own.size() != other.known.size();
  bool changed = has_unknown != pending.has_unknown || common != own.size();
  pending.has_unknown = has_unknown;
  own.erase(own.begin(), own.end() - static_cast<std::ptrdiff_t>(common));
  for (std::size_t i = 0; i < common; ++i) {
    const Configuration& theirs = other.known[other.known.size() - common + i];
    changed |= weaken(own[i].block_xy, theirs.block_xy);
    changed |= weaken(own[i].block_z, theirs.block_z);
    changed |= weaken(own[i].bytes, theirs.bytes);
  }
  return changed;
}

bool State::merge(const State& other) {
  const std::uint16_t exposed_before = exposed_;
  bool changed = merge_slots(other);
  changed |= merge_pending(other.pending);
  for (Register name = 0; name < abi::first_temporary; ++name) {
    changed |= weaken(registers[name], other.registers[name]);
  }
  for (std::size_t depth = 0; depth < frames_.size(); ++depth) {
    for (std::size_t i = 0; i < abi::preserved.size(); ++i) {
      changed |= weaken(frames_[depth].saved[i], other.frames_[depth].saved[i]);
    }
  }
  if (is_zero && is_zero != other.is_zero) {
    is_zero.reset();
    changed = true;
  }
  if (just_opted_in != 0 && just_opted_in != other.just_opted_in) {
    just_opted_in = 0;
    changed = true;
  }
  if (exposed_ != other.exposed_) {
    // One path's slots now lie in a frame that the other exposed.
    expose(static_cast<std::uint16_t>(std::exchange(exposed_, 0) | other.exposed_));
  }
  return changed || exposed_ != exposed_before;
}

} // namespace ptxres::host
