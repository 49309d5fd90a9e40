#include "rows.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

using enum Metric;

KernelFacts provisional(Values values) {
  KernelFacts kernel = measured_kernel(Source::cubin, values);
  kernel.measured.value().provisional = true;
  return kernel;
}

TEST(Join, UsageAddsTheSpillsOfCallees) {
  KernelFacts facts = measured_kernel(Source::ptxas, {{spill_store_bytes, 4}});
  facts.measured.value().callees = {{.name = "f", .spill_store_bytes = 260}};
  const Kernel kernel = report_of({facts}).kernels.at(0);
  EXPECT_EQ(kernel.usage[spill_store_bytes], 4 + 260);
  EXPECT_EQ(measured_figure(kernel, spill_store_bytes), 4);
  EXPECT_EQ(kernel.callees.size(), 1);
}

TEST(Join, ALinkedKernelWithLessOfAnythingIsAnotherOne) {
  for (const Metric metric : {shared_bytes, const_bytes, global_bytes, registers, barriers,
                              code_bytes, frame_bytes, stack_bytes, spill_store_bytes}) {
    const auto rows = [&](std::uint64_t linked) {
      return join_evidence({file_of("k.o", {provisional({{metric, 16}})}),
                            file_of("app", {measured_kernel(Source::cubin, {{metric, linked}})})},
                           {}, {})
          .kernels.size();
    };
    EXPECT_EQ(rows(16), 1) << info_of(metric).name;
    EXPECT_EQ(rows(15), 2) << info_of(metric).name;
  }
}

TEST(Join, NvlinksKernelTakesTheSpillsAndKeepsItsUnboundedStack) {
  KernelFacts linked = measured_kernel(Source::nvlink, {{stack_bytes, 0}});
  linked.measured.value().unbounded_stack = true;
  const Report report = join_evidence(
      {file_of("a.log", {measured_kernel(Source::log, {{spill_store_bytes, 8}, {stack_bytes, 8}})}),
       file_of("b.log", {linked})},
      {}, {});
  ASSERT_EQ(report.kernels.size(), 1);
  EXPECT_EQ(report.kernels[0].usage[spill_store_bytes], 8);
  EXPECT_EQ(report.kernels[0].usage[stack_bytes], std::nullopt);
  EXPECT_EQ(rules_of(report.observations), std::vector{Rule::unbounded_stack});
}

TEST(Join, AGivenLogMeasuresThePtxAndHasNoRowsOfItsOwn) {
  const Report report =
      report_with_log(predicted_kernel({{shared_bytes, 400}}),
                      {measured_kernel(Source::log, {{shared_bytes, 100}, {registers, 9}}),
                       measured_kernel(Source::log, {{registers, 99}}, "other")});
  ASSERT_EQ(report.kernels.size(), 1);
  const Kernel& kernel = report.kernels[0];
  EXPECT_EQ(kernel.usage[registers], 9);
  EXPECT_EQ(kernel.usage[shared_bytes], 100);
  EXPECT_EQ(bound_of(kernel, total_shared_bytes), exactly(400));
  EXPECT_EQ(rules_of(report.observations), std::vector{Rule::prediction_mismatch});
}

TEST(Join, TwoDifferentLoggedKernelsMeasureNeither) {
  const Report report =
      report_with_log(predicted_kernel({}), {measured_kernel(Source::log, {{registers, 9}}),
                                             measured_kernel(Source::log, {{registers, 10}})});
  EXPECT_FALSE(report.kernels.at(0).measured);
  ASSERT_EQ(report.omissions.size(), 2);
  EXPECT_EQ(report.omissions[0].rule, Rule::unattributed);
  EXPECT_EQ(report.omissions[1].rule, Rule::unused_selector); // The log then measures nothing.
}

TEST(Join, ACubinBesideThePtxKeepsItsRowsIfPtxasMeasuresOtherFigures) {
  const auto rows = [](std::optional<std::uint64_t> by_ptxas) {
    KernelFacts ptx = predicted_kernel({});
    ptx.measured =
        by_ptxas ? measured_kernel(Source::ptxas, {{registers, *by_ptxas}}).measured : std::nullopt;
    const Evidence both = concatenated<KernelFacts>(
        {file_of("k.ptx", {ptx}),
         file_of("k.cubin", {measured_kernel(Source::cubin, {{registers, 10}})}, Role::companion)});
    return join_evidence({both}, {}, {}).kernels;
  };
  EXPECT_EQ(rows(11).size(), 2);
  ASSERT_EQ(rows(10).size(), 1);
  EXPECT_FALSE(rows(10)[0].measured.value().paired_by_name);
  ASSERT_EQ(rows(std::nullopt).size(), 1);
  EXPECT_TRUE(rows(std::nullopt)[0].measured.value().paired_by_name);
}

TEST(Join, ThePolicySetsTheLaunch) {
  const Policy policy{.command_line = {.launch = {block_of(256), 1000}}};
  const Kernel kernel =
      join_evidence(
          {file_of("k.log", {measured_kernel(Source::log, {{shared_bytes, 24}, {registers, 64}})})},
          {}, policy)
          .kernels.at(0);
  EXPECT_EQ(kernel.usage[total_shared_bytes], 1024);
  EXPECT_EQ(kernel.launch.value().blocks_per_sm, 65536 / (64 * 256));
}

TEST(Join, KernelsOfOneNameGetDistinctIds) {
  const KernelFacts kernel = measured_kernel(Source::log, {{registers, 8}});
  const Report report =
      join_evidence({file_of("a.log", {kernel, kernel}), file_of("b.log", {kernel})}, {}, {});
  const std::string hash = report.kernels.at(0).id.hash;
  EXPECT_EQ(to_string(report.kernels.at(0).id), hash + "@a");
  EXPECT_EQ(to_string(report.kernels.at(1).id), hash + "@a#2");
  EXPECT_EQ(to_string(report.kernels.at(2).id), hash + "@b");
}

TEST(Join, NoKernelIsAFindingUnlessAnErrorSaysWhy) {
  const Request request{.inputs = {"k.ptx"}};
  EXPECT_EQ(rules_of(join_evidence({}, request, {}).observations), std::vector{Rule::no_kernels});
  EXPECT_EQ(
      rules_of(
          join_evidence({{.observations = {{.rule = Rule::bad_input}}}}, request, {}).observations),
      std::vector{Rule::bad_input});
}

} // namespace
} // namespace ptxres
