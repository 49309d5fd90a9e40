#include "ptxres/check/judge.h"
#include "ptxres/check/tighten.h"
#include "ptxres/diff/lineage.h"
#include "rows.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

using enum Metric;
using enum ExitCode;

ExitCode exit_code(const Report& report, const Criteria& criteria) {
  return exit_code_of(judge(report, criteria).tally.status);
}

Criteria budget(Values limits) {
  return {.policy = {.command_line = {.limits = figures_of(limits)}}};
}

Criteria against(Report before, Question question = Question::fits) {
  return {.question = question, .reference = Reference{std::move(before), "old"}};
}

KernelFacts with_registers(std::uint64_t count, const std::string& name = "k") {
  return measured_kernel(Source::log, {{registers, count}}, name);
}

TEST(Judge, EqualPassesMoreFailsAndUnknownIsNoAnswer) {
  const Report report = report_of({with_registers(32)});
  EXPECT_EQ(exit_code(report, budget({{registers, 32}})), passed);
  EXPECT_EQ(exit_code(report, budget({{registers, 31}})), failed);
  EXPECT_EQ(exit_code(report, budget({{stack_bytes, 31}})), unanswered);
}

TEST(Judge, NoAnswerWinsOverAFailureAndBothAreCounted) {
  const Report report = report_of({with_registers(32)});
  const Tally tally = judge(report, budget({{registers, 31}, {stack_bytes, 0}})).tally;
  EXPECT_EQ(tally.status, Status::unanswered);
  EXPECT_EQ(tally.over, 1);
  EXPECT_EQ(tally.open, 1);
  EXPECT_EQ(judge(report, {}).tally.status, Status::unchecked);
}

TEST(Judge, AnOmissionStopsEveryGateAndNothingElse) {
  Report report = report_of({with_registers(32)});
  const Report whole = report;
  report.omissions = {{.reason = "lost"}};
  const Criteria denying{
      .question = Question::other,
      .policy = {.command_line = {.treatments = {{Rule::spills, Treatment::deny}}}}};
  for (Criteria gate :
       {budget({{registers, 32}}), against(whole), against(whole, Question::regressed), denying,
        Criteria{.new_baseline = "new"}}) {
    EXPECT_EQ(exit_code(report, gate), unanswered);
    gate.policy.file.treatments[Rule::not_measurable] = Treatment::allow;
    EXPECT_EQ(exit_code(report, gate), passed);
  }
  EXPECT_EQ(exit_code(report, {}), passed);
  EXPECT_EQ(exit_code(report, against(whole, Question::changed)), passed);
  EXPECT_EQ(exit_code(whole, against(report)), unanswered);
}

TEST(Judge, HalvesThatDisagreeCannotPassOnTheBetterOne) {
  const auto report = [](Values predicted) {
    return report_with_log(
        predicted_kernel(predicted),
        {measured_kernel(Source::log, {{shared_bytes, 100}, {stack_bytes, 0}, {registers, 8}})});
  };
  EXPECT_EQ(exit_code(report({{shared_bytes, 400}}), budget({{total_shared_bytes, 200}})), failed);
  EXPECT_EQ(exit_code(report({{shared_bytes, 400}}), budget({{total_shared_bytes, 400}})), passed);
  EXPECT_EQ(exit_code(report({{shared_bytes, 400}}), budget({{registers, 8}})), unanswered);
  EXPECT_EQ(exit_code(report({{shared_bytes, 60000}}), {}), failed);
  EXPECT_EQ(exit_code(report({{stack_bytes, 800}}), budget({{stack_bytes, 0}})), unanswered);
  EXPECT_EQ(exit_code(report({{shared_bytes, 100}}), budget({{registers, 8}})), passed);
}

TEST(Judge, ADiffInformsUnlessARegressionIsDenied) {
  const Report after = report_of({with_registers(33, "a"), with_registers(32, "b")});
  Criteria criteria =
      against(report_of({with_registers(32, "a"), with_registers(32, "b")}), Question::changed);
  const Verdict informed = judge(after, criteria);
  EXPECT_TRUE(informed.findings.empty());
  EXPECT_EQ(rules_of(informed.remarks), (std::vector{Rule::regression, Rule::launch_changed}));
  for (const auto& [name, code] : {std::pair("b", passed), std::pair("a", failed)}) {
    add_rule(criteria.policy.file,
             {.kernel_globs = {name}, .treatments = {{Rule::regression, Treatment::deny}}});
    EXPECT_EQ(exit_code(after, criteria), code);
  }
}

TEST(Judge, AKnownKernelMaySpillOnANewArchitecture) {
  const KernelFacts kernel = measured_kernel(Source::ptxas, {{spill_store_bytes, 4}});
  KernelFacts newer = kernel;
  newer.arch = Arch{90};
  EXPECT_EQ(rules_of(judge(report_of({kernel, newer}), against(report_of({kernel}))).findings),
            std::vector{Rule::kernels_changed});
}

TEST(Pairing, LineageDropsParametersLinesAndFileIdsAndNothingElse) {
  const auto related = [](std::string_view left, std::string_view right) {
    return lineage_of(left).family == lineage_of(right).family;
  };
  EXPECT_TRUE(related("_Z1bPf", "_Z1bPfi"));
  EXPECT_TRUE(related("_Z1bILi1EEvPf", "_Z1bILi1EEvPfi"));
  EXPECT_TRUE(related("relax_120_gpu", "relax_7_gpu"));
  EXPECT_TRUE(related("__omp_offloading_803_1a_do_loop_l20", "__omp_offloading_35_2b_do_loop_l21"));
  EXPECT_TRUE(related("nvkernel_main_F1L20_2", "nvkernel_main_F1L24_4"));
  EXPECT_FALSE(related("_Z1bILi1EEvPf", "_Z1bILi2EEvPf"));
  EXPECT_FALSE(related("_ZN1a1bEPf", "_ZN1c1bEPf"));
  EXPECT_FALSE(related("relax_120_gpu", "relax_120_gpu__red"));
  EXPECT_FALSE(related("gemm_128", "gemm_256"));
}

TEST(Pairing, NeedsOneClearCandidate) {
  const auto rules = [](std::vector<KernelFacts> before, std::vector<KernelFacts> after) {
    before.push_back(with_registers(8));
    after.push_back(with_registers(8));
    return rules_of(judge(report_of(after), against(report_of(before))).findings);
  };
  EXPECT_EQ(rules({with_registers(8, "_Z1bPf")}, {with_registers(9, "_Z1bPfi")}),
            (std::vector{Rule::regression, Rule::kernel_renamed}));
  EXPECT_EQ(rules({with_registers(8, "_Z1bPf")},
                  {with_registers(9, "_Z1bPfi"), with_registers(9, "_Z1bPfl")}),
            (std::vector{Rule::kernels_changed, Rule::kernels_changed, Rule::ambiguous_pairing}));
  EXPECT_EQ(rules({with_registers(8, "f_9_gpu"), with_registers(40, "f_20_gpu")},
                  {with_registers(40, "f_21_gpu"), with_registers(8, "f_10_gpu")}),
            (std::vector{Rule::kernel_renamed, Rule::kernel_renamed}));
}

TEST(Tighten, KeepsTheLowerOfEachFigureAndWhatTheRunDidNotRead) {
  const auto kernel = [](std::uint64_t shared, std::uint64_t count) {
    return measured_kernel(Source::log, {{shared_bytes, shared}, {registers, count}});
  };
  const Report before =
      join_evidence({file_of("k.log", {kernel(100, 40), with_registers(8, "deleted")}),
                     file_of("other.log", {with_registers(8, "unread")})},
                    {}, {});
  const Report run = report_of({kernel(104, 32)});
  const Diff diff = compare(before, run, {}, false);
  const Selection everything;
  const Report next = tightened(run, {&before, &before, &diff, &everything});
  ASSERT_EQ(next.kernels.size(), 2);
  EXPECT_EQ(next.kernels[0].usage[shared_bytes], 100);
  EXPECT_EQ(next.kernels[0].usage[registers], 32);
  EXPECT_EQ(next.kernels[1].name, "unread");
}

} // namespace
} // namespace ptxres
