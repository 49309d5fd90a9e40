#include "ptxres/names/demangle.h"
#include "ptxres/support/byte_view.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/io/source_text.h"
#include "ptxres/support/numbering.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

TEST(Quantity, ReadsEverySpellingOfASize) {
  for (const char* const text : {"49152", "0xC000", "48K", "48kb", "48 KiB", "0.046875M"}) {
    EXPECT_EQ(parse_size(text), 48 * 1024) << text;
  }
  for (const char* const text : {"", "-1", "49.152", "1.0001K", "48 kilos", "18014398509481984K"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Text, GlobsBacktrackAndTakeBracketsLiterally) {
  EXPECT_TRUE(matches_glob("*ab*c?", "aabxabcd"));
  EXPECT_TRUE(matches_glob("f(int[3])", "f(int[3])"));
  EXPECT_FALSE(matches_glob("a*b", "abc"));
}

TEST(Encoding, DecodesUtf16ThatArrivesAByteAtATime) {
  const std::string bytes("\xFF\xFE"
                          "a\0"
                          "\x3D\xD8\x00\xDE",
                          8);
  Decoder decoder(bytes);
  std::string text;
  for (const char& byte : bytes) {
    text += decoder.decode({&byte, 1});
  }
  EXPECT_EQ(text, "a\U0001F600");
}

TEST(Encoding, PrintableKeepsTextAndSpellsOutTheRest) {
  EXPECT_EQ(printable("\u00E9\x1B\xC0\x80"), "\u00E9\\x1b\\xc0\\x80");
  EXPECT_EQ(elided("abcdefghijk", 8), "abc...jk");
}

TEST(SourceText, CountsLinesAcrossBlocks) {
  const SourceText source("f", buffer_of(replace_all(std::string(1000, 'x'), "x", "abc\n")));
  for (const std::size_t offset : {3999U, 0U, 239U, 240U, 2001U}) {
    EXPECT_EQ(source.line_of(offset), (offset / 4) + 1);
  }
}

TEST(ByteView, NamesTheFileOffsetOfABadRead) {
  const ByteView inner = ByteView("0123456789").slice(4, 4, "part");
  EXPECT_EQ(inner.u8(3), '7');
  try {
    static_cast<void>(inner.slice(2, ~std::uint64_t{0}, "the table"));
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("the table at offset 6 needs"));
  }
}

TEST(Parallel, PassesOnAnException) {
  const auto work = [](std::size_t index) {
    if (index == 7) {
      throw Error("seven");
    }
  };
  EXPECT_THROW(parallel_for(100, 4, work), Error);
}

TEST(Demangle, SplitsANameAndLeavesOthersAlone) {
  EXPECT_EQ(demangle("f"), "f");
  const NameParts parts = split_name("void a::b<c::d>::f<int, g<2> >(char*, h(*)(int))");
  EXPECT_EQ(parts.scope, "a::b<c::d>::");
  EXPECT_EQ(parts.base, "f");
  EXPECT_EQ(parts.arguments, "<int, g<2> >");
  EXPECT_EQ(bare_name("_ZZ1kPfE4tile"), "tile");
}

TEST(Demangle, StableNamesDropPathsVersionsAndArchitectures) {
  const auto in = [](const std::string& scope) {
    return "_ZN3cub" + std::to_string(scope.size()) + scope + "1kEv";
  };
  EXPECT_EQ(stable_name(in("CUB_300001_SM_800_900")), stable_name(in("CUB_200101_750_800_NS")));
  EXPECT_EQ(stable_name(in("THRUST_200700_SM_800_NS")), stable_name(in("THRUST_300001_SM_900_NS")));
  EXPECT_EQ(stable_name(in("_GLOBAL__N__1a2b3c4d_4_a_cu_11112222")),
            stable_name(in("_GLOBAL__N__99999999_4_a_cu_33334444")));
  EXPECT_NE(stable_name(in("CUB_ONE")), stable_name(in("CUB_TWO")));
  EXPECT_EQ(stable_name("__nv_static_5__abcd__Z1kv"), "_Z1kv");
}

TEST(Numbering, AKeyKeepsItsFirstIdWhileTheTableGrows) {
  constexpr std::uint32_t count = 5000;
  // The first is 0, and many differ only in their high bits.
  const auto key = [](std::uint64_t i) { return i % 2 == 0 ? i << 48U : i; };
  Numbering numbering;
  for (std::uint32_t i = 0; i < count; ++i) {
    ASSERT_EQ(numbering.id_of(key(i), i), i);
  }
  for (std::uint32_t i = 0; i < count; ++i) {
    ASSERT_EQ(numbering.id_of(key(i), count), i);
  }
}

TEST(Demangle, TakesLongNamesAndStopsOnExplosiveOnes) {
  const std::string long_name(2000, 'x');
  EXPECT_EQ(demangle("_Z2000" + long_name + "v"), long_name + "()");
  // Each parameter is a pair of the one before, so the text doubles 35 times.
  std::string bomb = "_Z1f1pIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    bomb += formatted("S_IS{0}_S{0}_E", previous);
  }
  EXPECT_EQ(demangle(bomb.substr(0, 20)), "f(p<int, int>, p<p<int, int>, p<int, int> >)");
  EXPECT_EQ(demangle(bomb), bomb);
}

} // namespace
} // namespace ptxres
