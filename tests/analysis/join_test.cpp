#include "ptxres/analysis/linking.h"
#include "rows.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

TEST(Analysis, UsageAddsTheSpillsOfCallees) {
  Kernel kernel = measured_kernel(Source::ptxas, 0);
  kernel.measured->callees = {{.name = "f", .spill_store_bytes = 260}};
  reconcile(kernel);
  EXPECT_EQ(kernel.usage[Metric::spill_store_bytes], 4 + 260);
  EXPECT_EQ(kernel.measured->figures[Metric::spill_store_bytes], 4);
}

TEST(Analysis, ALinkedRowReplacesOnlyWhatItCouldComeFrom) {
  Report report = report_of({measured_kernel(Source::cubin, 400, true),
                             measured_kernel(Source::cubin, 36000, true),
                             measured_kernel(Source::cubin, 2400)});
  replace_provisional(report);
  ASSERT_EQ(report.kernels.size(), 2);
  EXPECT_EQ(report.kernels[0].usage[Metric::shared_bytes], 36000);
}

} // namespace
} // namespace ptxres
