#include "ptxres/support/numbering.h"

#include <algorithm>
#include <utility>

namespace ptxres {

void Numbering::grow() {
  constexpr std::size_t fewest_slots = 64;
  const std::vector<Slot> old =
      std::exchange(slots_, std::vector<Slot>(std::max(4 * slots_.size(), fewest_slots)));
  for (const Slot& slot : old) {
    if (slot.id != vacant) {
      slot_for(slot.key) = slot;
    }
  }
}

} // namespace ptxres
