#include "ptxres/tune/tune.h"

#include "ptxres/join/assess.h"
#include "ptxres/join/launch.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/format.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>

namespace ptxres {
namespace {

/// ptxas raises any lower cap to this.
constexpr std::uint64_t least_cap = 24;

/// The trial with these figures, judged as `occupancy` would judge a kernel that had them.
Trial with_figures(Trial trial, Kernel kernel, const Figures& usage, const Launch& now) {
  trial.registers = usage[Metric::registers].value_or(0);
  trial.spill_store_bytes = usage[Metric::spill_store_bytes].value_or(0);
  trial.spill_load_bytes = usage[Metric::spill_load_bytes].value_or(0);
  if (trial.min_blocks) {
    kernel.usage.set(Metric::registers, trial.registers);
    kernel.ranges.erase(Metric::registers);
    kernel.bounds.maximum.reset();
    kernel.settings.block = block_of(now.block);
  }
  const Launch launch = trial.min_blocks ? worst_launch(kernel).launch.value() : now;
  trial.blocks_per_sm = launch.blocks_per_sm;
  trial.occupancy = launch.occupancy;
  trial.refusal = trial.min_blocks ? join(launch.obstacles, "; ") : "";
  return trial;
}

/// `setmaxnreg` is written for one count of registers at entry, and ptxas does not check it.
std::string pool_refusal(const Kernel& kernel, const Trial& trial, const Launch& now) {
  const std::optional<std::vector<RegisterShare>> shares = demand_of(kernel).register_shares;
  if (!shares) {
    return {};
  }
  Figures usage;
  usage.set(Metric::registers, trial.register_cap);
  const std::string refusal = with_figures(trial, kernel, usage, now).refusal;
  return refusal.empty() ? "its setmaxnreg counts would have to change with the cap" : refusal;
}

/// Launch bounds stop any larger block, so they are for the largest that the kernel is known to
/// have.
Launch largest_launch(Kernel kernel) {
  const std::optional<Block> allowed = kernel.bounds.maximum;
  std::optional<Block> largest;
  for (const LaunchSettings& launch : launches_of(kernel)) {
    const std::optional<Block> block = launch.block ? launch.block : allowed;
    if (block && (!allowed || block->threads() <= allowed->threads()) &&
        (!largest || block->threads() > largest->threads())) {
      largest = block;
    }
  }
  if (!largest || largest->threads() == kernel.launch.value().block) {
    return kernel.launch.value();
  }
  kernel.settings.block = largest;
  return worst_launch(kernel).launch.value();
}

/// Tighter caps can gain blocks. Looser ones are worth trying only if the kernel spills now.
Tuning plan_trials(const Kernel& kernel, std::size_t row, Arch target, const Launch& launch) {
  const ArchTraits& arch = traits_of(target);
  const Trial current = with_figures({}, kernel, kernel.usage, launch);
  Tuning tuning{.row = row,
                .block = launch.block,
                .block_is_best = launch.block_is_best,
                .trials = {current}};
  // A block that the likely size of dynamic memory has no room for is no gain.
  Demand without_registers = demand_of(kernel);
  without_registers.registers.reset();
  without_registers.shared_bytes =
      bound_of(kernel, Metric::total_shared_bytes).likely.value_or(without_registers.shared_bytes);
  const std::uint64_t most = resident_blocks(arch, without_registers, launch.block);
  for (std::uint64_t blocks = 1; blocks <= most; ++blocks) {
    const std::uint64_t cap = register_cap(arch, launch.block, blocks);
    const bool last_with_cap =
        blocks == most || register_cap(arch, launch.block, blocks + 1) != cap;
    if (last_with_cap && cap >= least_cap &&
        (blocks > current.blocks_per_sm || current.spill_store_bytes != 0)) {
      Trial& trial = tuning.trials.emplace_back(Trial{.min_blocks = blocks, .register_cap = cap});
      trial.refusal = pool_refusal(kernel, trial, launch);
    }
  }
  return tuning;
}

/// ptxas's reason, less the line that it is at: "(C7602) ... register target of 154 or higher."
std::string refusal_in(const Log& log) {
  const auto error = std::ranges::find(log.findings, Severity::error, &Finding::severity);
  if (error == log.findings.end()) {
    return "ptxas refuses it";
  }
  return error->fault == ToolFault::register_floor
             ? formatted("ptxas refuses it: an instruction such as wgmma needs {} registers",
                         error->value.value_or(0))
             : "ptxas refuses it: " + error->message;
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
    if (trial.refusal.empty() && affordable &&
        std::pair(trial.blocks_per_sm, spills(leader)) >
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

/// Returns why ptxas gave neither figures nor a refusal; empty if it gave one.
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
  Assembly assembly = ptxas.assemble(
      {buffer_of(with_launch_bounds(source.text(), *entry, block, trial.min_blocks.value_or(1))),
       kernel.arch.value_or(Arch{}), options},
      artifact.ptx_name);
  const auto measured = std::ranges::find(assembly.log.kernels, kernel.name, &MeasuredKernel::name);
  if (assembly.outcome == AssemblyResult::rejected) {
    trial.refusal = refusal_in(assembly.log);
    return {};
  }
  if (assembly.outcome != AssemblyResult::assembled || measured == assembly.log.kernels.end()) {
    return assembly.log.findings.empty() ? assembly.reason + " "
                                         : assembly.log.findings.back().message;
  }
  trial =
      with_figures(trial, kernel, assess({.measured = std::move(measured->measurement)}, {}).usage,
                   largest_launch(kernel));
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
      tunings.push_back(
          plan_trials(kernel, row, launch_arch(kernel).value(), largest_launch(kernel)));
      for (std::size_t trial = 1; trial < tunings.back().trials.size(); ++trial) {
        if (tunings.back().trials[trial].refusal.empty()) {
          jobs.emplace_back(tunings.size() - 1, trial);
        }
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
          finding_at(report, tuning.row, kernel.launch->hangs ? Rule::register_pool : Rule::launch,
                     "no register cap lets it launch: " + join(kernel.launch->obstacles, "; ")));
    }
  }
  if (tunings.empty() && std::ranges::none_of(report.observations, &Finding::is_open)) {
    findings.push_back({.rule = Rule::tool_failed,
                        .message = ptxas == nullptr ? missing_tool_message("ptxas", tools.ptxas)
                                                    : "no kernel could be tuned"});
  }
  return {std::move(tunings), std::move(findings)};
}

} // namespace ptxres
