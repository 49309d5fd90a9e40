#pragma once

#include "ptxres/flow/lists.h"
#include "ptxres/flow/program.h"

#include <cstdint>
#include <vector>

namespace ptxres::flow {

using BlockId = std::uint32_t;

struct BasicBlock {
  /// Its steps.
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  /// Where its last step leads when it acts: one block, or a table's. A trap leads nowhere.
  std::vector<BlockId> taken;
  /// Where the threads go that its last step does not act on; `none` if there are none.
  BlockId next = none;
  /// All of the above, in order and each once.
  std::vector<BlockId> successors;
  /// The first block that every finishing path from here comes to.
  BlockId rejoin = none;
  /// Whether some path from here reaches the end without a trap.
  bool finishes = false;
  /// Whether every path from here traps, with no loop on the way.
  bool traps = false;
};

/// The blocks that can be reached, in reverse postorder. The first is the entry, and the last is an
/// empty one that every `exit` leads to.
using Graph = std::vector<BasicBlock>;

Graph graph_of(const Program& program);

/// The blocks that threads can pass between the end of `block` and its `rejoin`.
std::vector<BlockId> region_of(const Graph& graph, BlockId block);

/// For each block, pushed in rising order.
Lists successors_in(const Graph& graph);
Lists predecessors_in(const Graph& graph);

} // namespace ptxres::flow
