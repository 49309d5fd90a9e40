#include "ptxres/flow/graph.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

std::vector<BlockId> successors_of(const BasicBlock& block) {
  std::vector<BlockId> all;
  all.reserve(block.taken.size() + 1);
  all.assign(block.taken.begin(), block.taken.end());
  if (block.next != none) {
    all.push_back(block.next);
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

/// In the order of the program, with the end block last.
Graph split_into_blocks(const Program& program) {
  const auto count = static_cast<std::uint32_t>(program.steps.size());
  std::vector<std::uint32_t> starts{0, count};
  for (std::uint32_t at = 0; at < count; ++at) {
    const Step& step = program.steps[at];
    if (ends_block(step.op)) {
      starts.push_back(at + 1);
    }
    if (step.op == Op::jump) {
      starts.push_back(step.target);
    }
  }
  for (const std::vector<std::uint32_t>& table : program.tables) {
    starts.insert(starts.end(), table.begin(), table.end());
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  const auto block_at = [&](std::uint32_t step) {
    return static_cast<BlockId>(std::ranges::lower_bound(starts, step) - starts.begin());
  };

  Graph graph(starts.size());
  for (BlockId id = 0; id + 1 < graph.size(); ++id) {
    BasicBlock& block = graph[id] = {.begin = starts[id], .end = starts[id + 1]};
    const Step& last = program.steps[block.end - 1];
    block.next = !ends_block(last.op) || last.guard != none ? id + 1 : none;
    if (last.op == Op::jump_table) {
      std::ranges::transform(program.tables[last.target], std::back_inserter(block.taken),
                             block_at);
    } else if (last.op == Op::jump || last.op == Op::exit) {
      block.taken = {block_at(last.op == Op::jump ? last.target : count)};
    }
    block.successors = successors_of(block);
  }
  return graph;
}

/// A block's later edges are followed first, so that a loop's body comes before what follows it.
std::vector<BlockId> reverse_postorder(Lists edges, BlockId root) {
  std::vector<BlockId> order;
  std::vector<bool> seen(edges.size());
  seen[root] = true;
  for (std::vector<BlockId> path{root}; !path.empty();) {
    const BlockId next = edges.pop(path.back());
    if (next == none) {
      order.push_back(path.back());
      path.pop_back();
    } else if (!seen[next]) {
      seen[next] = true;
      path.push_back(next);
    }
  }
  std::ranges::reverse(order);
  return order;
}

Graph in_flow_order(Graph graph) {
  const auto end = static_cast<BlockId>(graph.size() - 1);
  std::vector<BlockId> order = reverse_postorder(successors_in(graph), 0);
  std::erase(order, end);
  order.push_back(end);
  std::vector<BlockId> new_id(graph.size(), none);
  for (BlockId id = 0; id < order.size(); ++id) {
    new_id[order[id]] = id;
  }
  const auto renumbered = [&](BlockId id) { return new_id[id]; };
  Graph ordered;
  ordered.reserve(order.size());
  for (const BlockId old : order) {
    BasicBlock& block = ordered.emplace_back(std::move(graph[old]));
    block.next = block.next == none ? none : new_id[block.next];
    std::ranges::transform(block.taken, block.taken.begin(), renumbered);
    std::ranges::transform(block.successors, block.successors.begin(), renumbered);
    std::ranges::sort(block.successors);
  }
  return ordered;
}

/// Immediate post-dominators, by refining a guess until nothing changes. Two chains of them meet
/// where the one that is further from the end catches up.
Graph with_rejoins(Graph graph) {
  const auto end = static_cast<BlockId>(graph.size() - 1);
  const std::vector<BlockId> order = reverse_postorder(predecessors_in(graph), end);
  std::vector<std::size_t> distance(graph.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    distance[order[i]] = i;
    graph[order[i]].finishes = true;
  }
  graph[end].rejoin = end;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const BlockId id : std::span(order).subspan(1)) {
      BlockId common = none;
      for (BlockId other : graph[id].successors) {
        if (graph[other].rejoin == none) {
          continue;
        }
        for (common = common == none ? other : common; common != other;) {
          BlockId& further = distance[common] > distance[other] ? common : other;
          further = graph[further].rejoin;
        }
      }
      changed |= std::exchange(graph[id].rejoin, common) != common;
    }
  }
  for (std::size_t id = graph.size(); id-- > 0;) {
    BasicBlock& block = graph[id];
    block.rejoin = block.finishes ? block.rejoin : end;
    block.traps = !block.finishes && std::ranges::all_of(block.successors, [&](BlockId next) {
      return graph[next].traps;
    });
  }
  return graph;
}

} // namespace

Graph graph_of(const Program& program) {
  return with_rejoins(in_flow_order(split_into_blocks(program)));
}

std::vector<BlockId> region_of(const Graph& graph, BlockId block) {
  std::vector<bool> seen(graph.size());
  seen[graph[block].rejoin] = true;
  std::vector<BlockId> region;
  const auto add_successors = [&](BlockId id) {
    for (const BlockId next : graph[id].successors) {
      if (!seen[next]) {
        seen[next] = true;
        region.push_back(next);
      }
    }
  };
  add_successors(block);
  for (std::size_t done = 0; done < region.size();) { // It grows meanwhile.
    add_successors(region[done++]);
  }
  return region;
}

Lists successors_in(const Graph& graph) {
  Lists successors(graph.size());
  for (BlockId id = 0; id < graph.size(); ++id) {
    for (const BlockId next : graph[id].successors) {
      successors.push(id, next);
    }
  }
  return successors;
}

Lists predecessors_in(const Graph& graph) {
  Lists predecessors(graph.size());
  for (BlockId id = 0; id < graph.size(); ++id) {
    for (const BlockId next : graph[id].successors) {
      predecessors.push(next, id);
    }
  }
  return predecessors;
}

} // namespace ptxres::flow
