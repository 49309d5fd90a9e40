#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/disassembly.h"
#include "ptxres/model/tuning.h"
#include "ptxres/render/sheet.h"
#include "ptxres/render/terminal.h"

#include <span>
#include <string>
#include <vector>

/// Text for people. Findings are written on their own, by `write_findings`.
namespace ptxres {

/// A section for each input and architecture, or one table if `keep_order`. Several `gpus` add a
/// table of kernels against them.
void write_report_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                       std::span<const Gpu> gpus, bool keep_order);
void write_occupancy_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                          std::span<const Gpu> gpus);
void write_lint_summary(Output& out, const Sheet& sheet);
void write_groups_text(Output& out, const Terminal& terminal, std::span<const Group> groups);
void write_explanation(Output& out, const Terminal& terminal, const Sheet& sheet);
void write_diff_text(Output& out, const Terminal& terminal, const Report& before,
                     const Sheet& after, const Diff& diff);
void write_tunings_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                        std::span<const Tuning> tunings);
void write_disassembly_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                            std::span<const Disassembly> kernels, bool listing);

/// The figure, marked if it is an estimate (`~`) or a lower bound (`+`).
std::string usage_text(const Kernel& kernel, Metric metric);

/// Everything about one launch.
void write_launch_text(Output& out, const Terminal& terminal, Arch arch, const Launch& launch);
void write_gpu_table(Output& out, const Terminal& terminal, const Sheet& sheet,
                     std::span<const Gpu> gpus);
/// "75% @256", "<=100% @128" or "no launch".
Cell occupancy_cell(const std::optional<Launch>& launch, bool with_block = true);
/// "6 fewer registers or 1,152 fewer bytes gains a block"; empty if nothing does.
std::string describe_gain(const Launch& launch);
/// Whether it launches, but with a need or a caveat that a table cannot show.
bool is_remarkable(const Launch& launch);
/// The launch in two or three sentences.
std::string describe_launch(const Launch& launch);

/// As a compiler writes them. Findings that differ only in their kernel are written once.
void write_findings(Output& out, const Terminal& terminal, const Sheet& sheet,
                    std::span<const Finding* const> findings);

/// "tile [sm_80]: the message", for the formats that have one field for it.
std::string finding_text(const Sheet& sheet, const Finding& finding);

/// The kernel's name, architecture and place, as the title of a section.
void write_kernel_title(Output& out, const Terminal& terminal, const Kernel& kernel);

} // namespace ptxres
