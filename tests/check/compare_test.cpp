#include "ptxres/check/compare.h"
#include "rows.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

TEST(Check, AKnownKernelMaySpillOnANewArchitecture) {
  const Report before = report_of({measured_kernel(Source::ptxas, 8)});
  Report after = report_of(
      {measured_kernel(Source::ptxas, 8), measured_kernel(Source::ptxas, 8, false, {90})});
  check_regressions(before, after, compare(before, after, {}, false), "baseline");
  EXPECT_TRUE(after.findings.empty());
}

} // namespace
} // namespace ptxres
