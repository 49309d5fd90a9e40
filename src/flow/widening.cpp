#include "ptxres/flow/widening.h"

#include <algorithm>

namespace ptxres::flow {

bool ForkHistory::admit(std::span<Value> values, std::uint64_t context, bool ends_loop) {
  // Elsewhere, a value may be the counter of a loop whose end is known.
  constexpr std::size_t most_inside_loops = 256;
  constexpr std::size_t most_states = 512;
  const std::size_t most_values = states_.size() >= most_states ? 1
                                  : ends_loop                   ? rounds_followed
                                                                : most_inside_loops;
  distinct_.resize(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    Value& value = values[i];
    std::vector<Value>& seen = distinct_[i];
    if (value.known != 0 && seen.size() <= most_values &&
        std::find(seen.rbegin(), seen.rend(), value) == seen.rend()) {
      seen.push_back(value);
    }
    if (seen.size() > most_values) {
      value = {.variable = value.variable, .causes = value.causes};
    }
  }
  return states_.insert(hash_of(values.data(), values.size_bytes(), context)).second;
}

} // namespace ptxres::flow
