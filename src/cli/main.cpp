#include "ptxres/cli/commands.h"

#include <malloc.h>
#include <string>
#include <vector>

int main(int argc, char** argv) {
#ifdef M_TRIM_THRESHOLD
  // Large buffers come and go for each member of a library, and a fresh page costs a fault.
  constexpr int mebibyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 16 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 32 * mebibyte);
#endif
  return ptxres::run(std::vector<std::string>(argv + 1, argv + argc));
}
