#include "ptxres/lint/values.h"
#include "ptxres/ptx/parser.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

TEST(Lint, ConstantsRuleOutBranches) {
  const SourceText source(
      "t", buffer_of(".version 8.0 .target sm_80 .entry k() { .reg .b32 %r; .reg .pred %p, %q;"
                     "mov.b32 %r, 2; setp.gt.s32 %p, %r, 8; not.pred %q, %p; @%q bra over; trap; "
                     "over: ret; }"));
  const ptx::Module module = ptx::parse(source, ptx::Detail::instructions);
  EXPECT_EQ(Values(module.functions.at(0).code).reachable(),
            (std::vector{true, true, true, true, false, true}));
}

} // namespace
} // namespace ptxres
