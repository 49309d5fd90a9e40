#include "ptxres/join/launch.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::string why_no_gain(const Kernel& kernel, const Tuning& tuning) {
  const std::span<const Trial> tried = std::span(tuning.trials).subspan(1);
  if (std::ranges::any_of(tried, [](const Trial& trial) { return trial.refusal.empty(); })) {
    return "each cap that works and raises occupancy adds spills, and none removes spills without "
           "losing occupancy";
  }
  if (!tried.empty()) {
    return "no other cap would work";
  }
  Launch launch = worst_launch(kernel).likely.value_or(kernel.launch.value());
  std::erase(launch.limiters, Limiter::registers);
  return launch.limiters.empty() ? "no cap that ptxas takes would gain a block"
                                 : formatted("{}fewer registers would leave it limited by {}",
                                             kernel.occupancy.likely ? "at the likely size, " : "",
                                             describe_limiters(launch));
}

std::string verdict_of(const Kernel& kernel, const Tuning& tuning) {
  const Trial& current = tuning.trials.front();
  if (!tuning.advice) {
    return formatted("There is no free gain: {}.", why_no_gain(kernel, tuning));
  }
  const Trial& best = tuning.trials[*tuning.advice];
  return formatted(
      "Use {}: {} registers, occupancy from {} to {}, spill stores from {} to {} bytes.",
      launch_bounds_text(tuning, best), best.registers, percent_text(current.occupancy),
      percent_text(best.occupancy), current.spill_store_bytes, best.spill_store_bytes);
}

} // namespace

std::string launch_bounds_text(const Tuning& tuning, const Trial& trial) {
  return trial.min_blocks ? formatted("__launch_bounds__({}, {})", tuning.block, *trial.min_blocks)
                          : "";
}

void write_tunings_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                        std::span<const Tuning> tunings) {
  const std::vector<std::string> titles = kernel_titles(terminal, sheet);
  for (const Tuning& tuning : tunings) {
    const Kernel& kernel = sheet.kernels[tuning.row];
    out << (&tuning == tunings.data() ? "" : "\n");
    write_kernel_title(out, terminal, kernel, titles[tuning.row]);
    Table table{.columns = {{formatted("blocks of {}", tuning.block), Align::left},
                            {"cap"},
                            {"regs"},
                            {"spills"},
                            {"blocks"},
                            {"occupancy"}}};
    for (const Trial& trial : tuning.trials) {
      const bool advised = tuning.advice && &trial == &tuning.trials[*tuning.advice];
      if (!trial.refusal.empty()) {
        table.rows.push_back({{launch_bounds_text(tuning, trial), Ink::dim},
                              {figure_text(trial.register_cap)},
                              {},
                              {},
                              {},
                              {"fails", Ink::red}});
        continue;
      }
      const bool spills = trial.spill_store_bytes + trial.spill_load_bytes != 0;
      table.rows.push_back(
          {{trial.min_blocks ? launch_bounds_text(tuning, trial) : "as it stands",
            advised ? Ink::green : Ink::plain},
           {trial.register_cap ? figure_text(trial.register_cap) : "none"},
           {figure_text(trial.registers)},
           {spills ? formatted("{}/{}", trial.spill_store_bytes, trial.spill_load_bytes) : "0",
            spills ? Ink::yellow : Ink::plain},
           {figure_text(trial.blocks_per_sm)},
           {(bound_of(kernel, Metric::total_shared_bytes).is_exact() ? "" : "<=") +
            percent_text(trial.occupancy)}});
    }
    out << '\n';
    write_table(out, terminal, table);
    write_legend_of(out, terminal, table);
    out << '\n';
    if (const auto refused = std::ranges::find_if(
            tuning.trials, [](const Trial& trial) { return !trial.refusal.empty(); });
        refused != tuning.trials.end()) {
      write_paragraph(
          out, terminal, 2,
          formatted("At a cap of {}, {}.", figure_text(refused->register_cap), refused->refusal));
    }
    write_paragraph(out, terminal, 2, verdict_of(kernel, tuning));
    if (tuning.advice && kernel.bounds.required) {
      write_paragraph(out, terminal, 2,
                      formatted("In Triton, set maxnreg={} instead.",
                                figure_text(tuning.trials[*tuning.advice].register_cap)));
    }
    write_dynamic_notes(out, terminal, kernel);
    if (tuning.block_is_best) {
      write_paragraph(
          out, terminal, 2,
          "No block size was given, so this is for the best one; give yours with --block.");
    } else if (!kernel.bounds.maximum &&
               std::ranges::any_of(launches_of(kernel),
                                   [](const LaunchSettings& launch) { return !launch.block; })) {
      write_paragraph(out, terminal, 2,
                      formatted("Some launch's block is not known, and these bounds would stop one "
                                "of over {} threads; give the largest with --block.",
                                tuning.block));
    }
    if (kernel.bounds.maximum && tuning.advice) {
      write_paragraph(
          out, terminal, 2,
          "Replace the bounds that it has: launch bounds silently override -maxrregcount.");
    }
  }
}

} // namespace ptxres
