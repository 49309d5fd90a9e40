#include "ptxres/join/assess.h"
#include "ptxres/join/bounds.h"
#include "ptxres/join/launch.h"
#include "ptxres/join/steps.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"

#include <algorithm>
#include <unordered_map>

namespace ptxres {
namespace {

/// The PTX's callees with what the toolchain says of them, and then any more that it names.
std::vector<Callee> merged(std::vector<Callee> callees, std::span<const Callee> measured_callees) {
  std::unordered_map<std::string, std::size_t> index;
  for (std::size_t i = 0; i < callees.size() && !measured_callees.empty(); ++i) {
    index.emplace(callees[i].name, i);
  }
  for (Callee measured : measured_callees) {
    if (const auto known = index.find(measured.name); known != index.end()) {
      measured.local_bytes = callees[known->second].local_bytes;
      callees[known->second] = std::move(measured);
    } else {
      callees.push_back(std::move(measured));
    }
  }
  return callees;
}

/// The sizes for the blocks of these launches. If one has none, those for any block stand for all.
std::vector<BlockSizes> sizes_for(std::span<const LaunchSettings> launches,
                                  std::vector<BlockSizes> sizes) {
  const bool has_each = std::ranges::all_of(launches, [&](const LaunchSettings& launch) {
    return launch.block && std::ranges::count(sizes, launch.block, &BlockSizes::block) != 0;
  });
  std::erase_if(sizes, [&](const BlockSizes& one) {
    return has_each ? std::ranges::count(launches, one.block, &LaunchSettings::block) == 0
                    : one.block.has_value();
  });
  return sizes;
}

/// The ledger with the inferred figures that hold for the kernel's launches.
void choose_sizes(Ledger& ledger, std::span<const LaunchSettings> launches) {
  Inference& inference = ledger.inference.value();
  inference.sizes = sizes_for(launches, std::move(inference.sizes));
  Figures& figures = ledger.figures;
  set_inferred_figures(figures, inference.sizes);
  figures.set(Metric::total_shared_bytes,
              saturating_add(figures[Metric::shared_bytes].value_or(0),
                             figures[Metric::dynamic_shared_min_bytes].value_or(0)));
  if (figures[Metric::dynamic_shared_likely_bytes]) {
    ledger.estimates.add(Metric::dynamic_shared_likely_bytes);
    inference.unsettled.reset();
  } else {
    inference.unsettled = inference.unsettled.value_or(Unsettled::block);
  }
}

Kernel row_of(KernelFacts&& facts, const ModuleInfo& module, const Policy& policy) {
  facts.settings = settings_for(policy, facts);
  if (const std::vector<LaunchSettings> launches = launches_of(facts);
      !facts.launches.empty() &&
      std::ranges::all_of(facts.launches, is_compiler, &LaunchRecord::source) &&
      std::ranges::count(launches, launches.front().block, &LaunchSettings::block) ==
          std::ssize(launches)) {
    facts.settings.block = launches.front().block; // Its compiler's choice is as good as given.
  }
  if (facts.predicted && facts.predicted->inference) {
    choose_sizes(*facts.predicted, launches_of(facts));
  }
  if (facts.measured && !facts.saved) {
    facts.callees = merged(std::move(facts.callees), facts.measured->callees);
  }
  Assessment assessment = assess(facts, module);
  Kernel kernel{std::move(facts), std::move(assessment), std::nullopt, {}};
  kernel.saved.reset();
  WorstLaunch worst = worst_launch(kernel);
  kernel.launch = std::move(worst.launch);
  kernel.occupancy = worst.occupancy;
  return kernel;
}

/// An unbounded stack, and each gap that nothing explains.
std::vector<Finding> findings_of_row(const Report& report, std::size_t row) {
  const Kernel& kernel = report.kernels[row];
  std::vector<Finding> findings;
  const auto add = [&](Rule rule, Metric metric, std::string message) {
    findings.emplace_back(finding_at(report, row, rule, std::move(message))).metric = metric;
  };
  if (kernel.predicted && !kernel.predicted->unbounded_stack.empty()) {
    add(Rule::unbounded_stack, Metric::stack_bytes,
        formatted("the stack has no bound, because {}; the toolchain's figure leaves that out",
                  kernel.predicted->unbounded_stack));
  } else if (kernel.measured && kernel.measured->unbounded_stack) {
    add(Rule::unbounded_stack, Metric::stack_bytes,
        "the toolchain could not determine the stack's size");
  }
  for (const Difference& difference : kernel.differences) {
    if (is_mismatch(kernel, difference)) {
      add(Rule::prediction_mismatch, difference.metric,
          formatted("{} is predicted as {} but measured as {}, and no known rule explains the gap",
                    info_of(difference.metric).label,
                    predicted_figure(kernel, difference.metric).value_or(0),
                    measured_figure(kernel, difference.metric).value_or(0)));
    }
  }
  return findings;
}

} // namespace

Report rows_of(Evidence evidence, const Policy& policy) {
  Report report{.modules = std::move(evidence.modules),
                .omissions = std::move(evidence.omissions),
                .unsaved_rows = evidence.unsaved_rows,
                .files = std::move(evidence.files),
                .rowless = std::move(evidence.rowless),
                .stored_bytes = std::move(evidence.stored_bytes)};
  // Messages about the run come first, then what the rows call for, and then the rest.
  std::vector<Finding> rest;
  for (Finding& finding : evidence.observations) {
    const bool repeats_row =
        finding.row && !is_from_baseline(evidence.kernels[*finding.row]) &&
        (finding.rule == Rule::unbounded_stack || finding.rule == Rule::prediction_mismatch);
    if (!repeats_row) {
      (info_of(finding.rule).kind <= RuleKind::message ? report.observations : rest)
          .push_back(std::move(finding));
    }
  }
  for (const ModuleInfo& module : report.modules) {
    if (module.arch && !is_known(*module.arch)) {
      report.observations.push_back(
          {.rule = Rule::unknown_arch,
           .message = formatted("{} is not in ptxres's table, so it is accounted as sm_{}",
                                to_string(*module.arch), traits_of(*module.arch).number)});
    }
  }
  report.kernels.reserve(evidence.kernels.size());
  for (KernelFacts& facts : evidence.kernels) {
    const ModuleInfo& module = report.modules[facts.module];
    report.kernels.push_back(row_of(std::move(facts), module, policy));
    std::ranges::move(findings_of_row(report, report.kernels.size() - 1),
                      std::back_inserter(report.observations));
  }
  append_moving(report.observations, std::move(rest));
  return report;
}

} // namespace ptxres
