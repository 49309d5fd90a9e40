#include "ptxres/names/short_names.h"

#include <gtest/gtest.h>
#include <set>

namespace ptxres {
namespace {

using Names = std::vector<std::string>;

TEST(Render, ShortNamesKeepWhatDiffers) {
  const std::vector<std::string_view> names{
      "void lib::detail::gemm<lib::Shape<128, 64, 32>, lib::RowMajor, float>(float*)",
      "void lib::detail::gemm<lib::Shape<128, 128, 32>, lib::RowMajor, float>(float*)", "f(int)",
      "f(float)", "g(int)"};
  EXPECT_EQ(short_names(names, 30),
            (Names{"gemm<Shape<.., 64, ..>, ..>", "gemm<Shape<.., 128, ..>, ..>", "f(int)",
                   "f(float)", "g"}));
  EXPECT_EQ(short_names(names, 20).front(), "gemm<.., 64, ..>");
  for (std::size_t width = 0; width < 80; ++width) {
    const Names shown = short_names(names, width);
    EXPECT_EQ(std::set(shown.begin(), shown.end()).size(), names.size());
  }
}

TEST(Render, ADifferenceIsFoundAtAnyDepth) {
  const auto nested = [](std::string_view core) {
    std::string name = "void k";
    for (int depth = 0; depth < 40; ++depth) {
      name += "<Wrap";
    }
    return name.append(core).append(40, '>') + "()";
  };
  const Names whole{nested("<(Mode)1>"), nested("<(Mode)2>")};
  EXPECT_EQ(short_names(std::vector<std::string_view>(whole.begin(), whole.end()), 30),
            (Names{"k<.., Wrap<(Mode)1>>", "k<.., Wrap<(Mode)2>>"}));
}

TEST(Render, NamespacesStayWhereTheyAreTheDifference) {
  const std::vector<std::string_view> names{"void k<first::Tag, int>()",
                                            "void k<second::Tag, int>()", "a::f()", "b::f()"};
  EXPECT_EQ(short_names(names, 1),
            (Names{"k<first::Tag, ..>", "k<second::Tag, ..>", "a::f", "b::f"}));
}

} // namespace
} // namespace ptxres
