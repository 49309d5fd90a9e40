#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/disassembly.h"
#include "ptxres/model/tuning.h"
#include "ptxres/policy/policy.h"
#include "ptxres/render/sheet.h"
#include "ptxres/render/text/finding_lines.h"
#include "ptxres/render/text/marks.h"
#include "ptxres/render/text/terminal.h"

#include <span>
#include <string>
#include <vector>

/// Text for people. Findings are written on their own, by `write_findings`.
namespace ptxres {

/// A section for each input, or one table if `keep_order`. Several `gpus` add a
/// table of kernels against them.
void write_report_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                       std::span<const Gpu> gpus, bool keep_order);
void write_occupancy_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                          std::span<const Gpu> gpus);
void write_lint_summary(Output& out, const Sheet& sheet);
void write_groups_text(Output& out, const Terminal& terminal, std::span<const Group> groups);
void write_explanation(Output& out, const Terminal& terminal, const Sheet& sheet);
/// With `is_summary`, only the worst few kernels of each kind.
void write_diff_text(Output& out, const Terminal& terminal, const Report& before,
                     const Sheet& after, const Diff& diff, bool is_summary);
void write_tunings_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                        std::span<const Tuning> tunings);
void write_disassembly_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                            std::span<const Disassembly> kernels, bool listing);

/// Everything about a row's launch, which it must have.
void write_launch_text(Output& out, const Terminal& terminal, const Kernel& kernel);
void write_gpu_table(Output& out, const Terminal& terminal, const Sheet& sheet,
                     std::span<const Gpu> gpus, Legend& legend);
/// "6 fewer registers or 1,152 fewer bytes gains a block"; empty if nothing does.
std::string describe_gain(const Launch& launch);
/// Whether it launches, but with a need or a caveat that a table cannot show.
bool is_remarkable(const Kernel& kernel);
/// The launch in two or three sentences.
std::string describe_launch(const Kernel& kernel);

/// One screen about all the rows, but for the findings and the verdict that follow it.
void write_summary(Output& out, const Terminal& terminal, const Sheet& sheet, const Policy& policy,
                   bool with_launches = false);
/// "Failed: 12 checks within their limits, 1 over."
std::string verdict_text(const Tally& tally);
void write_verdict_line(Output& out, const Terminal& terminal, const Tally& tally);

/// As a compiler writes them.
void write_findings(Output& out, const Terminal& terminal, const Sheet& sheet,
                    std::span<const Finding* const> findings, Brevity brevity);

/// Names the kernels of findings so that each differs from all the other rows.
class Subjects {
public:
  explicit Subjects(const Sheet& sheet);

  /// "tile<16> [sm_80]", with the architectures of `other_rows`; empty if it is about no function.
  [[nodiscard]] std::string of(const Finding& finding,
                               std::span<const Kernel* const> other_rows = {}) const;

private:
  const Sheet* sheet_;
  /// One for each of `all_rows`.
  std::vector<std::string> names_;
};

/// "tile [sm_80]: the message", for the formats that have one field for it.
std::string finding_text(const Subjects& subjects, const Finding& finding);
/// The same, with a count of the others that the line stands for.
std::string finding_text(const Subjects& subjects, const FindingLine& line);

/// A name for each row.
std::vector<std::string> kernel_titles(const Terminal& terminal, const Sheet& sheet);
/// One of those, and the kernel's architecture and place, as the title of a section.
void write_kernel_title(Output& out, const Terminal& terminal, const Kernel& kernel,
                        const std::string& title);

} // namespace ptxres
