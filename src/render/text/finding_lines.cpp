#include "ptxres/render/text/finding_lines.h"

#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

namespace ptxres {
namespace {

/// A failed check that is its kernel's own. Constants are the whole module's.
bool is_breach(const Finding& finding) {
  return finding.severity == Severity::error && !finding.is_open &&
         finding.metric != Metric::const_bytes;
}

/// Findings with one message share a line. A breach shares only with its kernel's other builds.
std::vector<FindingLine> merged_lines(const Sheet& sheet,
                                      std::span<const Finding* const> findings) {
  std::vector<FindingLine> lines;
  std::unordered_map<std::string, std::size_t> by_text;
  for (const Finding* finding : findings) {
    const Kernel* const kernel = kernel_of(sheet, *finding);
    if (kernel == nullptr) {
      lines.push_back({finding});
      continue;
    }
    const std::string owner = is_breach(*finding) ? kernel->path + to_string(kernel->id) : "";
    const auto [known, is_new] = by_text.try_emplace(owner + finding->message, lines.size());
    if (is_new) {
      lines.push_back({finding});
    } else if (owner.empty()) {
      ++lines[known->second].same;
    } else {
      lines[known->second].other_rows.push_back(kernel);
    }
  }
  return lines;
}

/// The same for findings that differ only in their figures and in the function that they quote.
std::string pattern_of(const Finding& finding) {
  std::string pattern =
      finding.kernel.empty() ? finding.message : replace_all(finding.message, finding.kernel, "");
  std::erase_if(pattern, is_digit);
  return pattern;
}

std::string likeness_of(const Finding& finding, Brevity brevity) {
  const bool needs_pattern =
      brevity == Brevity::few_of_a_kind && !(finding.metric && is_breach(finding));
  return formatted("{} {} {} {}", info_of(finding.rule).name, static_cast<int>(finding.severity),
                   finding.metric ? info_of(*finding.metric).name : "",
                   needs_pattern ? pattern_of(finding) : "");
}

/// An error about an input, and not about one of its kernels, is dropped only from a summary.
std::size_t most_lines_like(const Finding& finding, Brevity brevity) {
  constexpr std::size_t most_warnings = 5;
  constexpr std::size_t most_errors = 20;
  if (brevity == Brevity::one_for_each_rule) {
    return 1;
  }
  const bool is_error = finding.severity == Severity::error;
  if (brevity == Brevity::all || (is_error && !finding.row && !finding.omitted_row)) {
    return std::numeric_limits<std::size_t>::max();
  }
  return is_error ? most_errors : most_warnings;
}

} // namespace

std::vector<FindingLine> finding_lines(const Sheet& sheet, std::span<const Finding* const> findings,
                                       Brevity brevity) {
  std::vector<FindingLine> lines = merged_lines(sheet, findings);
  std::unordered_map<std::string, std::vector<FindingLine*>> kinds;
  for (FindingLine& line : lines) {
    kinds[likeness_of(*line.finding, brevity)].push_back(&line);
  }
  for (auto& [likeness, alike] : kinds) {
    const std::size_t kept = most_lines_like(*alike.front()->finding, brevity);
    if (alike.size() <= kept) {
      continue;
    }
    std::ranges::stable_sort(alike, std::greater(),
                             [](const FindingLine* line) { return line->finding->value; });
    FindingLine& last_kept = *std::ranges::max(std::span(alike).first(kept));
    for (FindingLine* dropped : std::span(alike).subspan(kept)) {
      last_kept.similar += 1 + dropped->same + dropped->other_rows.size();
      dropped->finding = nullptr;
    }
  }
  std::erase_if(lines, [](const FindingLine& line) { return line.finding == nullptr; });
  return lines;
}

} // namespace ptxres
