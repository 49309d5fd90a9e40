#include "ptxres/render/names.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <set>

namespace ptxres {
namespace {

TEST(Render, ShortNamesKeepWhatDiffers) {
  const std::vector<std::string_view> names{
      "void lib::detail::gemm<lib::Shape<128, 64, 32>, lib::RowMajor, float>(float*)",
      "void lib::detail::gemm<lib::Shape<128, 128, 32>, lib::RowMajor, float>(float*)", "f(int)",
      "f(float)", "g(int)"};
  EXPECT_EQ(short_names(names, 24),
            (std::vector<std::string>{"gemm<64,..>", "gemm<128,..>", "f(int)", "f(float)", "g"}));
  for (std::size_t width = 8; width < 80; ++width) {
    const std::vector<std::string> shown = short_names(names, width);
    EXPECT_EQ(std::set(shown.begin(), shown.end()).size(), names.size());
    EXPECT_LE(std::ranges::max(shown, {}, &std::string::size).size(), width);
  }
}

} // namespace
} // namespace ptxres
