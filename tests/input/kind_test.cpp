#include "ptxres/input/kind.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

TEST(Input, ContentDecidesOverTheName) {
  EXPECT_EQ(kind_of("a.log", "/* x */ // y\n.version 8.0"), InputKind::ptx);
  EXPECT_EQ(kind_of("a.ptx", "// ptxas info : Used 1 registers"), InputKind::other_text);
  EXPECT_EQ(kind_of("a.ptx", "\177ELF"), InputKind::binary);
  EXPECT_EQ(kind_of("a", "[ 50%] Building"), InputKind::other_text);
  EXPECT_EQ(kind_of("a", "[\n{ \"file\""), InputKind::json);
}

} // namespace
} // namespace ptxres
