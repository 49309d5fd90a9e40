#include "ptxres/ptx/scan_chunks.h"
#include "ptxres/support/platform/file.h"

#include <gtest/gtest.h>

namespace ptxres::ptx {
namespace {

#ifdef PTXRES_HAVE_WIDE_SCAN
TEST(Scan, TheWideAndTheNarrowCodeStopAtTheSamePlaces) {
  if (!__builtin_cpu_supports("avx2")) {
    GTEST_SKIP() << "needs AVX2";
  }
  const Buffer file = read_file(PTXRES_SOURCE_DIR "/samples/tile.ptx");
  for (std::string_view text = file.bytes; !text.empty(); text.remove_prefix(1)) {
    ASSERT_EQ(find_stop_wide(text.data(), text.size()),
              chunks::find_stop(text.data(), text.size()));
  }
}
#endif

} // namespace
} // namespace ptxres::ptx
