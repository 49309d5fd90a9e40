#include "ptxres/flow/widening.h"

#include <algorithm>

namespace ptxres::flow {

bool ForkHistory::admit(std::span<Value> values, std::uint64_t context, bool ends_loop) {
  // Elsewhere, a value may be the counter of a loop whose end is known.
  constexpr std::size_t most_inside_loops = 256;
  constexpr std::size_t most_states = 512;
  constexpr std::size_t most_combinations = 16;
  const std::size_t most_values = states_.size() >= most_states ? 1
                                  : ends_loop                   ? rounds_followed
                                                                : most_inside_loops;
  distinct_.resize(values.size());
  bool has_new_value = contexts_.insert(context).second;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Value& value = values[i];
    Seen& seen = distinct_[i];
    if (value.known != 0 && seen.known.size() <= most_values &&
        std::find(seen.known.rbegin(), seen.known.rend(), value) == seen.known.rend()) {
      seen.known.push_back(value);
      has_new_value = true;
    }
    if (seen.known.size() > most_values) {
      value = {.variable = value.variable, .causes = value.causes};
    }
    if (value.known == 0) {
      has_new_value |= !seen.unknown_causes || (value.causes & ~*seen.unknown_causes) != 0;
      seen.unknown_causes = seen.unknown_causes.value_or(0) | value.causes;
    }
  }
  return (has_new_value || states_.size() < most_combinations) &&
         states_.insert(hash_of(values.data(), values.size_bytes(), context)).second;
}

} // namespace ptxres::flow
