#include "targets.h"

#include <bit>
#include <cstddef>
#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ptxres::fuzz::PTXRES_FUZZ_TARGET({std::bit_cast<const char*>(data), size});
  return 0;
}
