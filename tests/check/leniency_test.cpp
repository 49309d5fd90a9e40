#include "ptxres/check/judge.h"
#include "ptxres/render/formats.h"
#include "ptxres/store/store.h"
#include "rows.h"

#include <gtest/gtest.h>
#include <random>

/// Knowing less never turns a failure or an open check into a pass.
namespace ptxres {
namespace {

using enum Metric;

constexpr unsigned leniency_seeds = 400;
constexpr std::array measured_metrics{shared_bytes, registers,         barriers,        frame_bytes,
                                      stack_bytes,  spill_store_bytes, spill_load_bytes};

/// Random kernels and checks, from so few values that a figure often equals its limit.
class Dice {
public:
  explicit Dice(unsigned seed) : random_(seed) {}

  bool one_in(unsigned count) { return random_() % count == 0; }
  std::uint64_t pick(std::initializer_list<std::uint64_t> values) {
    return std::data(values)[random_() % values.size()];
  }

  /// A kernel of which everything is known: its PTX, what ptxas says of it, and its one launch.
  KernelFacts known_kernel() {
    const std::uint64_t fixed = pick({0, 1024, 20000});
    const std::uint64_t stack = pick({0, 64});
    const std::uint64_t spills = pick({0, stack});
    const std::uint64_t dynamic = pick({0, 1024, 20000});
    KernelFacts kernel = predicted_kernel({{shared_bytes, fixed}, {stack_bytes, stack}});
    kernel.measured = measured_kernel(Source::cubin, {{shared_bytes, fixed},
                                                      {registers, pick({16, 64, 128})},
                                                      {barriers, 1},
                                                      {frame_bytes, stack},
                                                      {stack_bytes, stack},
                                                      {spill_store_bytes, spills},
                                                      {spill_load_bytes, spills}})
                          .measured;
    kernel.measured.value().may_use_dynamic = dynamic != 0;
    kernel.bounds.are_known = true;
    if (dynamic != 0) {
      Ledger& ledger = kernel.predicted.value();
      ledger.dynamic_arrays = {"memory"};
      ledger.inference.emplace();
      ledger.figures.set(dynamic_shared_bytes, std::nullopt);
      ledger.figures.set(total_shared_bytes, std::nullopt);
      ledger.figures.set(dynamic_shared_min_bytes, pick({0, 512, dynamic}));
      ledger.figures.set(dynamic_shared_likely_bytes, dynamic);
      ledger.figures.set(dynamic_shared_max_bytes, dynamic);
    }
    const Block block = block_of(pick({32, 256, 512}));
    if (one_in(2)) {
      kernel.bounds.required = block;
    }
    kernel.launches = {{.block = block, .dynamic_shared_bytes = dynamic, .count = 1}};
    return kernel;
  }

  /// Takes away one fact, as another kind of input would lack it.
  void forget_one(KernelFacts& kernel) {
    switch (random_() % 9) {
    case 0:
      kernel.launches.clear();
      break;
    case 1:
      kernel.has_other_launches = true;
      break;
    case 2:
      kernel.bounds = {};
      break;
    case 3:
      if (kernel.measured) {
        kernel.predicted.reset();
      }
      break;
    case 4:
      if (kernel.predicted) {
        kernel.measured.reset();
      }
      break;
    case 5:
      if (kernel.predicted) {
        kernel.predicted->figures.set(dynamic_shared_max_bytes, std::nullopt);
        kernel.predicted->figures.set(dynamic_shared_likely_bytes, std::nullopt);
      }
      break;
    case 6:
      for (LaunchRecord& record : kernel.launches) {
        if (one_in(2)) {
          record.block.reset();
        } else {
          record.dynamic_shared_bytes.reset();
        }
      }
      break;
    default:
      if (kernel.measured) {
        forget_one(*kernel.measured, kernel.predicted.has_value());
      }
    }
  }

private:
  void forget_one(Measurement& measured, bool has_ptx) {
    switch (random_() % 4) {
    case 0:
      measured.source = Source::log;
      measured.may_use_dynamic.reset();
      break;
    case 1:
      measured.provisional = !has_ptx; // Beside PTX it would be a fact learnt, not one lost.
      break;
    case 2:
      measured.callee_spills_unknown = true;
      measured.figures.set(spill_store_bytes, 0);
      measured.figures.set(spill_load_bytes, 0);
      break;
    default:
      measured.figures.set(measured_metrics.at(random_() % measured_metrics.size()), std::nullopt);
    }
  }

  std::mt19937 random_;
};

/// Gates of one check each, with limits on and just under the figures that the dice give.
std::vector<Criteria> single_checks() {
  std::vector<Criteria> checks;
  const auto add = [&](Metric metric, std::initializer_list<std::uint64_t> limits) {
    for (const std::uint64_t limit : limits) {
      checks.push_back({.policy = {.command_line = {.limits = figures_of({{metric, limit}})}}});
    }
  };
  add(total_shared_bytes, {1023, 2047, 21023, 39999, 40000});
  add(shared_bytes, {1023, 19999});
  add(registers, {63, 128});
  add(stack_bytes, {63});
  add(spill_store_bytes, {63});
  for (const double occupancy : {0.1, 0.3, 0.6, 1.0}) {
    checks.push_back({.policy = {.command_line = {.min_occupancy = occupancy}}});
  }
  return checks;
}

/// Returns how many checks the first report does not pass.
unsigned expect_no_more_lenient(const Report& known, const Report& lesser) {
  static const std::vector<Criteria> checks = single_checks();
  unsigned stopped = 0;
  for (std::size_t index = 0; index < checks.size(); ++index) {
    if (judge(known, checks[index]).tally.status != Status::passed) {
      ++stopped;
      EXPECT_NE(judge(lesser, checks[index]).tally.status, Status::passed) << "check " << index;
    }
  }
  return stopped;
}

Report read_back(const Output& saved) {
  const auto text = std::make_shared<const std::string>(saved.text());
  return join_evidence({read_saved_report(SourceText("saved.json", {*text, text}))}, {}, {});
}

TEST(Leniency, ForgettingAFactPassesNothingMore) {
  std::size_t stopped = 0;
  for (unsigned seed = 0; seed < leniency_seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    KernelFacts kernel = dice.known_kernel();
    for (int step = 0; step < 4; ++step) {
      const Report known = report_of({kernel});
      dice.forget_one(kernel);
      stopped += expect_no_more_lenient(known, report_of({kernel}));
    }
  }
  // The property would also hold if everything passed, or nothing did.
  const std::size_t judged = 4 * single_checks().size() * leniency_seeds;
  EXPECT_GT(stopped, judged / 4);
  EXPECT_LT(stopped, judged * 3 / 4);
}

TEST(Leniency, WhatIsSavedPassesNothingMore) {
  for (unsigned seed = 0; seed < leniency_seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    KernelFacts kernel = dice.known_kernel();
    for (unsigned step = 0; step < seed % 6; ++step) {
      dice.forget_one(kernel);
    }
    const Report report = report_of({kernel});
    Output as_report;
    write_report_json(as_report, sheet_of(report, judge(report, {})));
    Output as_baseline;
    write_baseline(as_baseline, report);
    for (const Output* const saved : {&as_report, &as_baseline}) {
      SCOPED_TRACE(saved->text());
      const Report again = read_back(*saved);
      ASSERT_EQ(again.kernels.size(), 1);
      expect_no_more_lenient(report, again);
      const Criteria unchanged{.reference = Reference{again, "saved.json"}};
      EXPECT_EQ(exit_code_of(judge(report, unchanged).tally.status), ExitCode::passed);
    }
  }
}

} // namespace
} // namespace ptxres
