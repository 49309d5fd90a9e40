#include "ptxres/support/platform/processor.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace ptxres {

#ifdef __x86_64__
// __builtin_cpu_supports needs a runtime that Zig does not have.
[[gnu::target("xsave")]] bool can_use_avx2() {
  constexpr unsigned vector_state = 6;
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  return __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_OSXSAVE) != 0 &&
         (_xgetbv(0) & vector_state) == vector_state &&
         __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_AVX2) != 0;
}
#else
bool can_use_avx2() { return false; }
#endif

} // namespace ptxres
