#include "ptxres/input/member.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

std::string_view format_of(const std::string& path, std::string_view head,
                           Provenance provenance = Provenance::named) {
  return recognise({.member = {.origin = {path}, .provenance = provenance},
                    .file = std::make_shared<InputFile>("/dev/null"),
                    .head = head,
                    .text = std::string(head)})
      .format;
}

TEST(Input, ContentDecidesOverTheName) {
  EXPECT_EQ(format_of("a.log", "/* x */ // y\n.version 8.0"), "PTX");
  EXPECT_EQ(format_of("a.ptx", "// ptxas info : Used 1 registers"), "log");
  EXPECT_EQ(format_of("a.ptx", "\177ELF"), "host ELF");
  EXPECT_EQ(format_of("a", "[ 50%] Building"), "log");
  EXPECT_EQ(format_of("a", "[\n{ \"file\""), "compile database");
}

TEST(Input, NothingThatIsFoundIsRun) {
  EXPECT_EQ(format_of("a.cu", "int x;"), "CUDA source");
  EXPECT_EQ(format_of("a.cu", "int x;", Provenance::found), "unknown");
  EXPECT_EQ(format_of("a", "[\n{ \"file\"", Provenance::found), "unknown");
}

} // namespace
} // namespace ptxres
