#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/disassembly.h"
#include "ptxres/model/report.h"
#include "ptxres/model/tuning.h"
#include "ptxres/render/output.h"

#include <span>
#include <string>
#include <string_view>

/// Output for programs. In every format, text from inputs stays text.
namespace ptxres {

/// A long report is written on up to `jobs` threads.
void write_report_json(Output& out, const Report& report, unsigned jobs);
/// The figures that a gate compares, sorted, with nothing that depends on the checkout.
void write_baseline(Output& out, const Report& report);
void write_diff_json(Output& out, const Report& before, const Report& after, const Diff& diff);
void write_launches_json(Output& out, const Report& report);
void write_tunings_json(Output& out, const Report& report, std::span<const Tuning> tunings);
void write_disassembly_json(Output& out, const Report& report, std::span<const Disassembly> kernels,
                            bool listing);
std::string schema_text();

void write_csv(Output& out, const Report& report);
void write_diff_csv(Output& out, const Report& before, const Report& after, const Diff& diff);
/// Both stay within the size of a GitHub comment.
void write_markdown(Output& out, const Report& report);
void write_diff_markdown(Output& out, const Report& before, const Report& after, const Diff& diff);
void write_github_annotations(Output& out, const Report& report);
void write_sarif(Output& out, const Report& report);
void write_junit(Output& out, const Report& report);
void write_html(Output& out, const Report& report);

/// Phrases that several formats share.
std::string diff_summary(const Diff& diff);
std::string usage_summary(const Kernel& kernel);
std::string launch_bounds_text(const Tuning& tuning, const Trial& trial);

/// `path` from the current directory, if it lies inside it. Code hosts and baselines need that.
std::string repository_path(std::string_view path);

} // namespace ptxres
