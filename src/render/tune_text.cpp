#include "ptxres/render/dynamic_text.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/text.h"

namespace ptxres {
namespace {

std::string verdict_of(const Tuning& tuning) {
  const Trial& current = tuning.trials.front();
  if (!tuning.advice) {
    return tuning.trials.size() == 1
               ? "There is no free gain: registers are not what limits occupancy."
               : "There is no free gain: each cap that raises occupancy adds spills, and none "
                 "removes spills without losing occupancy.";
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
  for (const Tuning& tuning : tunings) {
    const Kernel& kernel = sheet.kernels[tuning.row];
    out << (&tuning == tunings.data() ? "" : "\n");
    write_kernel_title(out, terminal, kernel);
    Table table{.columns = {{formatted("blocks of {}", tuning.block), Align::left},
                            {"cap"},
                            {"regs"},
                            {"spills"},
                            {"blocks"},
                            {"occupancy"}}};
    for (const Trial& trial : tuning.trials) {
      const bool advised = tuning.advice && &trial == &tuning.trials[*tuning.advice];
      const bool spills = trial.spill_store_bytes + trial.spill_load_bytes != 0;
      table.rows.push_back(
          {{trial.min_blocks ? launch_bounds_text(tuning, trial) : "as it stands",
            advised ? Ink::green : Ink::plain},
           {figure_text(trial.register_cap)},
           {figure_text(trial.registers)},
           {spills ? formatted("{}/{}", trial.spill_store_bytes, trial.spill_load_bytes) : "0",
            spills ? Ink::yellow : Ink::plain},
           {figure_text(trial.blocks_per_sm)},
           {percent_text(trial.occupancy)}});
    }
    out << '\n';
    write_table(out, terminal, table);
    out << '\n';
    write_paragraph(out, terminal, 2, verdict_of(tuning));
    write_dynamic_notes(out, terminal, kernel);
    if (tuning.block_is_best) {
      write_paragraph(
          out, terminal, 2,
          "No block size was given, so this is for the best one; pass yours with --block.");
    }
    if (kernel.bounds.maximum && tuning.advice) {
      write_paragraph(
          out, terminal, 2,
          "Replace the bounds that it has: launch bounds silently override -maxrregcount.");
    }
  }
}

} // namespace ptxres
