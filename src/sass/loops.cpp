#include "ptxres/sass/loops.h"

#include "ptxres/support/text.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

using Edges = std::vector<std::vector<std::size_t>>;

/// A guard comes before the opcode, and a branch's other conditions before a comma.
bool falls_through(std::string_view text) {
  const std::string_view mnemonic = before(before(text, " "), ".");
  return mnemonic == "BRA"
             ? contains(text, ",") || text.starts_with("BRA.DIV") || text.starts_with("BRA.CONV")
             : !is_one_of(mnemonic, {"EXIT", "RET", "BRX", "BRXU", "JMP", "JMX"});
}

Edges successors_in(std::span<const SassInstruction> instructions) {
  Edges successors(instructions.size());
  for (std::size_t at = 0; at < instructions.size(); ++at) {
    if (at + 1 < instructions.size() && falls_through(instructions[at].text)) {
      successors[at].push_back(at + 1);
    }
    for (const std::uint64_t offset : instructions[at].targets) {
      if (const auto target =
              std::ranges::lower_bound(instructions, offset, {}, &SassInstruction::offset);
          target != instructions.end()) {
        successors[at].push_back(static_cast<std::size_t>(target - instructions.begin()));
      }
    }
  }
  return successors;
}

/// For the head of each loop, the instructions that go back to it. ptxas puts rare paths at the end
/// of a function, so a branch to a lower address need not close a loop.
std::map<std::size_t, std::vector<std::size_t>> back_edges(const Edges& successors) {
  enum class State : std::uint8_t { unseen, open, closed };
  std::vector<State> states(successors.size());
  std::map<std::size_t, std::vector<std::size_t>> latches;
  for (std::size_t root = 0; root < successors.size(); ++root) {
    // Each open instruction, with how many of its successors are done.
    std::vector<std::pair<std::size_t, std::size_t>> path(states[root] == State::unseen ? 1 : 0,
                                                          {root, 0});
    while (!path.empty()) {
      const std::size_t at = path.back().first;
      const std::size_t turn = path.back().second++;
      states[at] = turn < successors[at].size() ? State::open : State::closed;
      if (states[at] == State::closed) {
        path.pop_back();
      } else if (const std::size_t next = successors[at][turn]; states[next] == State::open) {
        latches[next].push_back(at);
      } else if (states[next] == State::unseen) {
        path.emplace_back(next, 0);
      }
    }
  }
  return latches;
}

} // namespace

std::vector<std::uint64_t> loop_depths(std::span<const SassInstruction> instructions) {
  const Edges successors = successors_in(instructions);
  Edges predecessors(successors.size());
  for (std::size_t at = 0; at < successors.size(); ++at) {
    for (const std::size_t next : successors[at]) {
      predecessors[next].push_back(at);
    }
  }
  std::vector<std::uint64_t> depths(instructions.size());
  std::vector<std::size_t> last_head(instructions.size(), instructions.size());
  for (auto& [head, pending] : back_edges(successors)) {
    last_head[head] = head;
    ++depths[head];
    while (!pending.empty()) {
      const std::size_t at = pending.back();
      pending.pop_back();
      if (std::exchange(last_head[at], head) != head) {
        ++depths[at];
        pending.insert(pending.end(), predecessors[at].begin(), predecessors[at].end());
      }
    }
  }
  return depths;
}

} // namespace ptxres
