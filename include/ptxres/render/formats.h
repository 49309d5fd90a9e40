#pragma once

#include "ptxres/model/diff.h"
#include "ptxres/model/disassembly.h"
#include "ptxres/model/tuning.h"
#include "ptxres/policy/policy.h"
#include "ptxres/render/sheet.h"
#include "ptxres/support/io/output.h"

#include <array>
#include <span>
#include <string>
#include <string_view>

/// Output for programs. In every format, text from inputs stays text.
namespace ptxres {

enum class Format : std::uint8_t { text, json, csv, markdown, github, sarif, junit, html };
inline constexpr std::array<std::string_view, 8> format_names{
    "text", "json", "csv", "markdown", "github", "sarif", "junit", "html"};

/// Whether the format has no table of figures.
bool shows_only_findings(Format format);
/// In any format but text.
void write_sheet_as(Format format, Output& out, const Sheet& sheet);

void write_report_json(Output& out, const Sheet& sheet);

void write_diff_json(Output& out, const Report& before, const Sheet& after, const Diff& diff);
void write_launches_json(Output& out, const Sheet& sheet);
void write_tunings_json(Output& out, const Sheet& sheet, std::span<const Tuning> tunings);
void write_disassembly_json(Output& out, const Sheet& sheet, std::span<const Disassembly> kernels,
                            bool listing);
std::string schema_text();

void write_csv(Output& out, const Sheet& sheet);
void write_diff_csv(Output& out, const Report& before, const Sheet& after, const Diff& diff);
/// Both stay within the size of a GitHub comment.
void write_markdown(Output& out, const Sheet& sheet);
void write_summary_markdown(Output& out, const Sheet& sheet, const Policy& policy);
void write_diff_markdown(Output& out, const Report& before, const Sheet& after, const Diff& diff,
                         bool is_summary);
void write_github_annotations(Output& out, const Sheet& sheet);
void write_sarif(Output& out, const Sheet& sheet);
void write_junit(Output& out, const Sheet& sheet);
/// The matrix of GPUs stands under the kernels, or with `gpus_first` above them.
void write_html(Output& out, const Sheet& sheet, bool gpus_first = false);

/// Phrases that several formats share.
std::string diff_summary(const Report& before, const Sheet& after, const Diff& diff);
/// Those of the changed kernels, then of the added, and then of the removed.
std::vector<std::string> diff_names(const Report& before, const Sheet& after, const Diff& diff,
                                    std::size_t width);
std::string usage_summary(const Kernel& kernel);
std::string launch_bounds_text(const Tuning& tuning, const Trial& trial);

/// `path` from the current directory, if it lies inside it. Code hosts and baselines need that.
std::string repository_path(std::string_view path);

} // namespace ptxres
