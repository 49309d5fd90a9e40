#pragma once

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace ptxres {

/// Moves `more` onto the end of `items`. A vector with no storage yet takes `more`'s.
template <typename Item> void append_moving(std::vector<Item>& items, std::vector<Item> more) {
  if (items.capacity() == 0) {
    items = std::move(more);
  } else {
    std::ranges::move(more, std::back_inserter(items));
  }
}

template <typename Item> std::vector<const Item*> addresses_of(const std::vector<Item>& items) {
  std::vector<const Item*> addresses;
  addresses.reserve(items.size());
  for (const Item& item : items) {
    addresses.push_back(&item);
  }
  return addresses;
}

} // namespace ptxres
