#pragma once

#include "ptxres/ptx/module.h"

#include <cstdint>
#include <vector>

namespace ptxres::flow {

/// A short list of numbers for each register or block. They share one array, since allocating each
/// would take most of the time.
class Lists {
public:
  explicit Lists(std::size_t count) : newest_(count, ptx::none) {}

  /// How many lists there are.
  [[nodiscard]] std::size_t size() const { return newest_.size(); }

  void push(std::uint32_t list, std::uint32_t number) {
    links_.emplace_back() = {number, newest_[list]};
    newest_[list] = static_cast<std::uint32_t>(links_.size() - 1);
  }
  /// The number that was pushed last, or `none`.
  [[nodiscard]] std::uint32_t top(std::uint32_t list) const {
    return newest_[list] == ptx::none ? ptx::none : links_[newest_[list]].number;
  }
  /// Takes that number from the list.
  std::uint32_t pop(std::uint32_t list) {
    if (newest_[list] == ptx::none) {
      return ptx::none;
    }
    const Link link = links_[newest_[list]];
    newest_[list] = link.older;
    return link.number;
  }
  void clear(std::uint32_t list) { newest_[list] = ptx::none; }

  /// Newest first.
  template <typename Visit> void for_each(std::uint32_t list, const Visit& visit) const {
    for (std::uint32_t at = newest_[list]; at != ptx::none; at = links_[at].older) {
      visit(links_[at].number);
    }
  }

private:
  struct Link {
    std::uint32_t number;
    std::uint32_t older;
  };

  std::vector<std::uint32_t> newest_;
  std::vector<Link> links_;
};

} // namespace ptxres::flow
