#include "ptxres/support/platform/file.h"
#include "targets.h"

#include <filesystem>
#include <gtest/gtest.h>

namespace ptxres::fuzz {
namespace {

// Each file under regressions/TARGET/ once broke that target. The sanitizers do most of the
// judging.
TEST(Fuzz, InputsThatOnceBrokeAReaderNoLongerDo) {
  std::size_t replayed = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(PTXRES_SOURCE_DIR "/tests/fuzz/regressions")) {
    for (const Target& target : targets) {
      if (file.path().parent_path().filename() == target.name) {
        EXPECT_NO_THROW(target.run(read_file(file.path()).bytes)) << file.path();
        ++replayed;
      }
    }
  }
  EXPECT_GT(replayed, 0);
}

} // namespace
} // namespace ptxres::fuzz
