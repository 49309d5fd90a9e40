#include "ptxres/tune/tune.h"

#include "ptxres/join/assess.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/format.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/text.h"
#include "ptxres/toolchain/command_line.h"

#include <algorithm>

namespace ptxres {
namespace {

/// ptxas raises any lower cap to this.
constexpr std::uint64_t least_cap = 24;

void record(Trial& trial, const Kernel& kernel, const Figures& usage, std::uint64_t block) {
  const ArchTraits& arch = traits_of(kernel.arch.value_or(Arch{}));
  Demand demand = demand_of(kernel);
  demand.registers = trial.registers = usage[Metric::registers].value_or(0);
  trial.spill_store_bytes = usage[Metric::spill_store_bytes].value_or(0);
  trial.spill_load_bytes = usage[Metric::spill_load_bytes].value_or(0);
  trial.blocks_per_sm = resident_blocks(arch, demand, block);
  trial.occupancy = occupancy_of(arch, trial.blocks_per_sm, block);
}

/// Tighter caps can gain blocks. Looser ones are worth trying only if the kernel spills now.
Tuning plan_trials(const Kernel& kernel, std::size_t row, Arch target, const Launch& launch) {
  const ArchTraits& arch = traits_of(target);
  Tuning tuning{.row = row,
                .block = launch.block,
                .block_is_best = launch.block_is_best,
                .trials = {Trial{}}};
  record(tuning.trials.front(), kernel, kernel.usage, launch.block);
  const Trial current = tuning.trials.front();
  Demand without_registers = demand_of(kernel);
  without_registers.registers.reset();
  const std::uint64_t most = resident_blocks(arch, without_registers, launch.block);
  for (std::uint64_t blocks = 1; blocks <= most; ++blocks) {
    const std::uint64_t cap = register_cap(arch, launch.block, blocks);
    const bool last_with_cap =
        blocks == most || register_cap(arch, launch.block, blocks + 1) != cap;
    if (last_with_cap && cap >= least_cap &&
        (blocks > current.blocks_per_sm || current.spill_store_bytes != 0)) {
      tuning.trials.push_back({.min_blocks = blocks, .register_cap = cap});
    }
  }
  return tuning;
}

std::optional<std::size_t> advice_for(const Tuning& tuning) {
  const auto spills = [](const Trial& trial) {
    return trial.spill_store_bytes + trial.spill_load_bytes;
  };
  const Trial& current = tuning.trials.front();
  std::size_t best = 0;
  for (std::size_t i = 1; i < tuning.trials.size(); ++i) {
    const Trial& trial = tuning.trials[i];
    const Trial& leader = tuning.trials[best];
    // Spills are a fair price for being able to launch at all.
    const bool affordable = spills(trial) <= spills(current) || leader.blocks_per_sm == 0;
    if (affordable && std::pair(trial.blocks_per_sm, spills(leader)) >
                          std::pair(leader.blocks_per_sm, spills(trial))) {
      best = i;
    }
  }
  return best == 0 ? std::nullopt : std::optional(best);
}

/// The PTX as nvcc would write it for `__launch_bounds__(threads, min_blocks)`, on the same lines.
std::string with_launch_bounds(std::string_view text, const ptx::Function& entry,
                               std::uint64_t threads, std::uint64_t min_blocks) {
  std::string edited(text);
  for (const ptx::Span span : entry.bound_directives) {
    std::replace_if(
        edited.begin() + span.begin, edited.begin() + span.end, [](char c) { return c != '\n'; },
        ' ');
  }
  return edited.insert(entry.body,
                       (entry.bounds.required ? "" : formatted(" .maxntid {}, 1, 1", threads)) +
                           formatted(" .minnctapersm {} ", min_blocks));
}

/// Returns why the trial has no figures; empty if it has.
std::string run_trial(const Ptxas& ptxas, const Kernel& kernel, const Artifact& artifact,
                      std::uint64_t block, Trial& trial) {
  const SourceText source(artifact.ptx_name, artifact.ptx);
  const ptx::Module module = ptx::parse(source);
  const auto entry = std::ranges::find(module.functions, kernel.name, &ptx::Function::name);
  std::vector<std::string> options = code_shaping_options(artifact.ptxas_options);
  options.insert(options.end(), {"--entry", kernel.name});
  if (is_provisional(kernel)) {
    options.emplace_back("--compile-only");
  }
  Assembly assembly =
      ptxas.assemble(with_launch_bounds(source.text(), *entry, block, trial.min_blocks.value_or(1)),
                     artifact.ptx_name, kernel.arch.value_or(Arch{}), options);
  const auto measured = std::ranges::find(assembly.log.kernels, kernel.name, &MeasuredKernel::name);
  if (assembly.outcome != Outcome::assembled || measured == assembly.log.kernels.end()) {
    return assembly.log.findings.empty() ? assembly.reason + " "
                                         : assembly.log.findings.back().message;
  }
  record(trial, kernel, assess({.measured = std::move(measured->measurement)}, {}).usage, block);
  return {};
}

} // namespace

Tunings tune(const Report& report, const ToolOptions& tools) {
  std::vector<Finding> findings;
  Toolbox toolbox(tools);
  const Ptxas* const ptxas = toolbox.ptxas();
  std::vector<Tuning> tunings;
  std::vector<std::pair<std::size_t, std::size_t>> jobs;
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    const Kernel& kernel = report.kernels[row];
    const std::shared_ptr<const Artifact>& artifact = report.modules[kernel.module].artifact;
    if (!kernel.predicted || !artifact || artifact->ptx.bytes.empty()) {
      findings.push_back(finding_at(report, row, Rule::not_measurable,
                                    "tuning needs the kernel's PTX, and this input has none"));
    } else if (ptxas != nullptr && kernel.arch && kernel.launch &&
               kernel.usage[Metric::registers]) {
      tunings.push_back(plan_trials(kernel, row, *kernel.arch, *kernel.launch));
      for (std::size_t trial = 1; trial < tunings.back().trials.size(); ++trial) {
        jobs.emplace_back(tunings.size() - 1, trial);
      }
    }
  }
  std::vector<std::string> failures(jobs.size());
  parallel_for(jobs.size(), tools.jobs, [&](std::size_t job) {
    Tuning& tuning = tunings[jobs[job].first];
    const Kernel& kernel = report.kernels[tuning.row];
    failures[job] = run_trial(*ptxas, kernel, *report.modules[kernel.module].artifact, tuning.block,
                              tuning.trials[jobs[job].second]);
  });
  toolbox.finish();
  for (std::size_t job = jobs.size(); job-- > 0;) {
    if (Tuning& tuning = tunings[jobs[job].first]; !failures[job].empty()) {
      const auto trial = tuning.trials.begin() + static_cast<std::ptrdiff_t>(jobs[job].second);
      findings.push_back(finding_at(report, tuning.row, Rule::tool_failed,
                                    formatted("at a cap of {} registers, {}",
                                              trial->register_cap.value_or(0), failures[job])));
      tuning.trials.erase(trial);
    }
  }
  for (Tuning& tuning : tunings) {
    tuning.advice = advice_for(tuning);
    if (const Kernel& kernel = report.kernels[tuning.row];
        !tuning.advice && tuning.trials.front().blocks_per_sm == 0 && kernel.launch) {
      findings.push_back(
          finding_at(report, tuning.row, Rule::launch,
                     "no register cap lets it launch: " + join(kernel.launch->obstacles, "; ")));
    }
  }
  if (tunings.empty() && std::ranges::none_of(report.observations, is_unanswered)) {
    findings.push_back({.rule = Rule::tool_failed,
                        .message = ptxas == nullptr ? missing_tool_message("ptxas", tools.ptxas)
                                                    : "no kernel could be tuned"});
  }
  return {std::move(tunings), std::move(findings)};
}

} // namespace ptxres
