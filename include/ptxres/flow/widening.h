#pragma once

#include "ptxres/flow/value.h"

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

namespace ptxres::flow {

/// A loop whose end is unknown is followed for about this many rounds, which is more than any
/// pipeline has stages.
inline constexpr std::size_t rounds_followed = 20;

/// What a search has seen at one unknown condition. It makes the states there finitely many.
class ForkHistory {
public:
  /// `values` are the live registers, always in one order. Makes unknown those that have had too
  /// many values, and returns whether the state is worth following: it is new, and after the first
  /// few, not just in how it combines old values. Independent conditions would otherwise multiply
  /// the states.
  bool admit(std::span<Value> values, std::uint64_t context, bool ends_loop);

private:
  struct Seen {
    std::vector<Value> known;
    /// Nothing until the register has been unknown.
    std::optional<Causes> unknown_causes;
  };

  std::vector<Seen> distinct_;
  std::unordered_set<std::uint64_t> contexts_;
  std::unordered_set<std::uint64_t> states_;
};

} // namespace ptxres::flow
