#include "ptxres/policy/advice.h"

#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/target/gpu.h"

#include <algorithm>
#include <vector>

namespace ptxres {
namespace {

std::string more_shared_memory(std::uint64_t value, std::uint64_t limit) {
  constexpr Arch specific{90, 'a'};
  if (limit != default_shared_limit ||
      value > std::ranges::max(arch_table(), {}, &ArchTraits::shared_per_block).shared_per_block) {
    return "; make the arrays smaller";
  }
  return formatted(
      "; to use more, make it dynamic (extern __shared__) and opt in with cudaFuncSetAttribute{}",
      value <= static_shared_limit(specific, std::nullopt)
          ? ", or build for an architecture-specific target such as sm_90a"
          : "");
}

std::string more_parameters(std::uint64_t value, std::uint64_t limit) {
  constexpr Arch volta{70};
  const std::uint32_t largest = param_limit(volta, volta, Version{8, 1});
  return limit < largest && value <= largest
             ? formatted("; PTX ISA 8.1 (CUDA 12.1) allows {} on sm_70 and later, or pass a "
                         "pointer to the data",
                         largest)
             : "; pass a pointer to the data instead";
}

} // namespace

std::string way_out(Rule rule, std::uint64_t value, std::uint64_t limit) {
  switch (rule) {
  case Rule::shared_limit:
    return more_shared_memory(value, limit);
  case Rule::param_limit:
    return more_parameters(value, limit);
  case Rule::const_limit:
    return "; move the largest __constant__ variables to __device__ memory";
  default:
    return "";
  }
}

std::string where_shared_memory_fits(std::uint64_t bytes) {
  std::vector<std::string> roomy;
  for (const ArchTraits& traits : arch_table()) {
    if (const std::string gpu = typical_gpu({traits.number});
        traits.number >= 70 && traits.shared_per_block >= bytes && !gpu.empty()) {
      roomy.push_back(formatted("{} (sm_{})", gpu, traits.number));
    }
  }
  return roomy.empty() ? "no GPU has room for it" : "it fits " + join(roomy, ", ");
}

} // namespace ptxres
