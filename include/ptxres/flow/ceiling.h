#pragma once

#include "ptxres/flow/sweep.h"

#include <cstdint>
#include <optional>

namespace ptxres::flow {

/// The most dynamic memory that any thread of a block can touch. One sweep of all its threads gives
/// a first bound. Sweeps of fewer threads have narrower ranges, and can lower it.
class Ceiling {
public:
  /// Without a block, it holds for each one of up to `most_threads`, in any shape.
  Ceiling(const Slice& slice, const DynamicMemory& memory, std::optional<Block> block,
          std::uint64_t most_threads);

  /// Nothing unless every access that may reach the memory has a bound.
  [[nodiscard]] std::optional<std::uint64_t> bytes() const { return bytes_; }
  /// Looks for a lower bound, though for none below `floor`.
  void lower_towards(std::uint64_t floor);

private:
  /// Nothing if no block has such a thread.
  [[nodiscard]] std::optional<ThreadSet> narrowed(ThreadSet threads) const;
  [[nodiscard]] ThreadSet last_thread() const;
  /// None if the code cannot tell its threads apart.
  [[nodiscard]] std::vector<ThreadSet> halves_of(const ThreadSet& threads) const;

  /// Nothing if no sweep can give a bound.
  std::optional<SweepPlan> plan_;
  std::optional<Block> block_;
  std::uint64_t most_threads_;
  ThreadSet all_;
  std::optional<std::uint64_t> bytes_;
  std::uint64_t steps_per_sweep_ = 0;
};

} // namespace ptxres::flow
