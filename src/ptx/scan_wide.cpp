// On x86-64, the build compiles this file for AVX2.
#include "ptxres/ptx/scan_chunks.h"

namespace ptxres::ptx {

std::size_t find_stop_wide(const char* text, std::size_t size) {
  return chunks::find_stop(text, size);
}

} // namespace ptxres::ptx
