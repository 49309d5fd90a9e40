#pragma once

#include "ptxres/flow/terms.h"

#include <vector>

namespace ptxres::flow {

/// All the threads that come to the start of a block.
struct State {
  /// Those of the block's live registers.
  std::vector<TermId> values;
  Facts facts;
};

/// One state that holds all the threads of two.
State merged(Terms& terms, const State& first, const State& second);

/// The states in which the rounds of one loop start. A loop that counts to a near end is followed
/// round by round. For any other, the ranges grow until one state holds all further rounds.
class Loop {
public:
  void enter(const State& state);
  /// Tells it that a condition which can end the loop compares numbers that are near each other.
  void note_near_end() { has_near_end_ = true; }
  /// The state for another round. Nothing if the last one held all of `state` already. The more
  /// `steps` the sweep has taken, the sooner it settles for wide ranges.
  std::optional<State> repeat(Terms& terms, const State& state, std::uint64_t steps);

private:
  Range widened(const Terms& terms, std::size_t index, const Range& grown, bool hurries);

  State start_;
  /// The first term that was made for `start_`. Each of those stands for one register alone.
  TermId first_own_ = none;
  unsigned rounds_ = 0;
  bool has_near_end_ = false;
  /// For each register, how often its range has grown; and whether it has ever grown without end,
  /// so that an inner loop does not find that out again for each round of an outer one.
  std::vector<unsigned> growths_;
  std::vector<bool> is_endless_;
};

} // namespace ptxres::flow
