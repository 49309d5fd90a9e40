#include "ptxres/flow/slice.h"

#include "ptxres/support/text.h"

#include <algorithm>
#include <functional>

namespace ptxres::flow {
namespace {

/// Bounds the tables that hold something for each block and each register, or each pair of blocks.
constexpr std::size_t most_table_entries = 50'000'000;

template <typename Visit> void for_each_read(const Step& step, const Visit& visit) {
  for (const Reg reg : step.inputs) {
    if (reg != none) {
      visit(reg);
    }
  }
  if (step.guard != none) {
    visit(step.guard);
  }
}

/// Marks each register or block that `edges` lead to from a marked one.
std::vector<bool> spread(std::vector<bool> marked, const Lists& edges) {
  std::vector<std::uint32_t> pending;
  for (std::uint32_t id = 0; id < marked.size(); ++id) {
    if (marked[id]) {
      pending.push_back(id);
    }
  }
  while (!pending.empty()) {
    const std::uint32_t id = pending.back();
    pending.pop_back();
    edges.for_each(id, [&](std::uint32_t other) {
      if (!marked[other]) {
        marked[other] = true;
        pending.push_back(other);
      }
    });
  }
  return marked;
}

/// For each register, whether it can hold the address of a variable that `counts`.
std::vector<bool> address_holders(const Program& program,
                                  const std::function<bool(ptx::VariableId)>& counts) {
  Lists feeds(program.registers.size());
  std::vector<bool> is_address(program.registers.size());
  for (const Step& step : program.steps) {
    if (step.result == none || step.op == Op::load || step.op == Op::equal || step.op == Op::less) {
      continue;
    }
    for (const Reg reg : step.inputs) {
      if (reg != none) {
        feeds.push(reg, step.result);
      }
    }
    is_address[step.result] = is_address[step.result] || step.points_to_shared;
  }
  for (Reg reg = 0; reg < is_address.size(); ++reg) {
    const Initial& initial = program.registers[reg];
    if (initial.kind == Initial::Kind::address) {
      is_address[reg] = counts(static_cast<ptx::VariableId>(initial.value));
    }
  }
  return spread(std::move(is_address), feeds);
}

/// Whether an address that one of `holds` has can be accessed with no step to show it.
bool loses_addresses(const Program& program, const std::vector<bool>& holds) {
  // These only store an operand, calculate with it, or have a step for its access. Any other may
  // take it for an address.
  const auto passes_it_on = [](const ptx::Instruction* instruction) {
    return instruction == nullptr ||
           is_one_of(before(instruction->opcode, "."),
                     {"st",    "atom",     "red",        "mov",      "cvt",   "add",
                      "addc",  "sub",      "subc",       "mad",      "madc",  "selp",
                      "set",   "shf",      "shfl",       "match",    "redux", "prmt",
                      "min",   "max",      "slct",       "cp",       "setp",  "mul24",
                      "mad24", "isspacep", "getctarank", "mbarrier", "wgmma", "tcgen05"});
  };
  bool has_escaped = false;
  for (const Escape& escape : program.escapes) {
    if (holds[escape.value] && !passes_it_on(escape.instruction)) {
      return true;
    }
    has_escaped |= holds[escape.value];
  }
  // It can then come back as any generic pointer.
  return has_escaped && std::ranges::any_of(program.steps, [&](const Step& step) {
           return step.access.is_generic && !holds[step.inputs[0]];
         });
}

/// For each step, whether it is a wanted effect. `holds` are the registers with a wanted address.
std::vector<bool> wanted_effects(const Program& program, Focus focus,
                                 const std::vector<bool>& holds) {
  std::vector<bool> wanted(program.steps.size());
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    const Step& step = program.steps[at];
    wanted[at] = focus == Focus::barriers ? step.op == Op::barrier
                 : focus == Focus::allocations
                     ? step.op == Op::allocate
                     : step.op == Op::access && (step.access.is_shared || holds[step.inputs[0]]);
  }
  return wanted;
}

/// For each block, those whose last step decides whether it runs. Nothing if there are too many.
std::optional<Lists> controllers_in(const Graph& graph) {
  Lists controllers(graph.size());
  std::size_t entries = 0;
  for (BlockId id = 0; id < graph.size(); ++id) {
    for (BlockId other : graph[id].successors) {
      for (; other != graph[id].rejoin && other + 1 != graph.size(); other = graph[other].rejoin) {
        controllers.push(other, id);
        ++entries;
      }
    }
    if (entries > most_table_entries / 8) {
      return std::nullopt;
    }
  }
  return controllers;
}

/// Whether threads can be lost at its end, to a trap or to a loop that never ends.
bool can_strand(const Program& program, const Graph& graph, const BasicBlock& block) {
  return !block.finishes || program.steps[block.end - 1].op == Op::trap ||
         std::ranges::any_of(block.successors, [&](BlockId next) { return !graph[next].finishes; });
}

/// Adds to `needed` each step that one of them depends on, for a value or for being run.
std::vector<bool> with_dependencies(std::vector<bool> needed, const Program& program,
                                    const Graph& graph, const Lists& controllers) {
  Lists writers(program.registers.size());
  std::vector<BlockId> block_of(program.steps.size(), none);
  std::vector<std::uint32_t> pending;
  for (BlockId id = 0; id + 1 < graph.size(); ++id) {
    for (std::uint32_t at = graph[id].begin; at < graph[id].end; ++at) {
      block_of[at] = id;
      if (program.steps[at].result != none) {
        writers.push(program.steps[at].result, at);
      }
      if (needed[at] || (at + 1 == graph[id].end && ends_block(program.steps[at].op) &&
                         can_strand(program, graph, graph[id]))) {
        pending.push_back(at);
      }
    }
  }
  needed.assign(needed.size(), false);
  std::vector<bool> block_seen(graph.size());
  while (!pending.empty()) {
    const std::uint32_t at = pending.back();
    pending.pop_back();
    if (needed[at]) {
      continue;
    }
    needed[at] = true;
    for_each_read(program.steps[at], [&](Reg reg) {
      writers.for_each(reg, [&](std::uint32_t writer) { pending.push_back(writer); });
      writers.clear(reg);
    });
    if (const BlockId id = block_of[at]; !block_seen[id]) {
      block_seen[id] = true;
      controllers.for_each(
          id, [&](BlockId controller) { pending.push_back(graph[controller].end - 1); });
    }
  }
  return needed;
}

/// Each register's liveness spreads back from its reads, until it meets a write with no guard.
/// Returns false if the lists grow too long.
bool add_liveness(Slice& slice, const std::vector<bool>& needed, const Lists& predecessors) {
  const std::size_t count = slice.program.registers.size();
  Lists readers(count);
  Lists killers(count);
  std::vector<std::uint32_t> writes(count);
  for (BlockId id = 0; id < slice.graph.size(); ++id) {
    for (std::uint32_t at = slice.graph[id].begin; at < slice.graph[id].end; ++at) {
      const Step& step = slice.program.steps[at];
      if (!needed[at]) {
        continue;
      }
      for_each_read(step, [&](Reg reg) {
        if (killers.top(reg) != id) {
          readers.push(reg, id);
        }
      });
      if (step.result != none) {
        slice.is_rewritten[step.result] = ++writes[step.result] > 1;
        if (step.guard == none) {
          killers.push(step.result, id);
        }
      }
    }
  }
  std::size_t entries = 0;
  std::vector<Reg> last_killed(slice.graph.size(), none);
  std::vector<BlockId> pending;
  for (Reg reg = 0; reg < count && entries < most_table_entries / 8; ++reg) {
    if (writes[reg] == 0) {
      continue;
    }
    killers.for_each(reg, [&](BlockId id) { last_killed[id] = reg; });
    readers.for_each(reg, [&](BlockId id) { pending.push_back(id); });
    while (!pending.empty()) {
      const BlockId id = pending.back();
      pending.pop_back();
      if (std::vector<Reg>& live = slice.blocks[id].live; live.empty() || live.back() != reg) {
        live.push_back(reg);
        ++entries;
        predecessors.for_each(id, [&](BlockId earlier) {
          if (last_killed[earlier] != reg) {
            pending.push_back(earlier);
          }
        });
      }
    }
  }
  return entries < most_table_entries / 8;
}

} // namespace

std::optional<Slice> slice_of(const ptx::Module& module, ptx::FunctionId root, Focus focus) {
  std::optional<Program> decoded = decode(module, root);
  if (!decoded) {
    return std::nullopt;
  }
  Slice slice{.program = std::move(*decoded)};
  const Program& program = slice.program;
  const Graph& graph = slice.graph = graph_of(program);
  const auto controllers = controllers_in(graph);
  if (!controllers) {
    return std::nullopt;
  }
  const std::vector<bool> holds = address_holders(program, [&](ptx::VariableId id) {
    const ptx::Space space = module.variables[id].space;
    return focus == Focus::all_accesses ? space != ptx::Space::global : space == ptx::Space::shared;
  });
  slice.loses_addresses = loses_addresses(program, holds);
  const std::vector<bool> wanted = wanted_effects(program, focus, holds);
  const std::vector<bool> needed = with_dependencies(wanted, program, graph, *controllers);
  std::vector<bool> has_effect(graph.size());
  slice.blocks.resize(graph.size());
  for (BlockId id = 0; id < graph.size(); ++id) {
    for (std::uint32_t at = graph[id].begin; at < graph[id].end; ++at) {
      has_effect[id] = has_effect[id] || wanted[at];
      if (needed[at] && ends_block(program.steps[at].op)) {
        slice.blocks[id].decides = true;
      } else if (needed[at]) {
        slice.blocks[id].steps.push_back(at);
      }
    }
  }
  const Lists predecessors = predecessors_in(graph);
  const std::vector<bool> follows = spread(has_effect, successors_in(graph));
  const std::vector<bool> leads = spread(has_effect, predecessors);
  for (BlockId id = 0; id < graph.size(); ++id) {
    slice.blocks[id].follows_effect = follows[id];
    slice.blocks[id].leads_to_effect = leads[id];
  }
  slice.is_rewritten.resize(program.registers.size());
  slice.sees_all_accesses =
      std::ranges::count(program.registers, Initial::Kind::shared_size, &Initial::kind) == 0;
  for (std::size_t at = 0; at < program.steps.size(); ++at) {
    slice.sees_all_accesses &= !program.steps[at].access.is_generic || needed[at];
  }
  return add_liveness(slice, needed, predecessors) ? std::optional(std::move(slice)) : std::nullopt;
}

} // namespace ptxres::flow
