#include "ptxres/render/formats.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <limits>

namespace ptxres {
namespace {

/// The runner decodes these; a message keeps its line breaks that way, and can start no command.
std::string escaped_data(std::string_view text) {
  return printable(
      replace_all(replace_all(replace_all(text, "%", "%25"), "\r", "%0D"), "\n", "%0A"));
}

std::string escaped_property(std::string_view text) {
  return replace_all(replace_all(escaped_data(text), ":", "%3A"), ",", "%2C");
}

/// Errors first, and then by how many times the figure is its limit.
std::pair<Severity, double> badness_of(const Finding& finding) {
  return {finding.severity,
          finding.value && finding.limit
              ? static_cast<double>(*finding.value) /
                    static_cast<double>(std::max<std::uint64_t>(*finding.limit, 1))
              : std::numeric_limits<double>::infinity()};
}

} // namespace

void write_github_annotations(Output& out, const Sheet& sheet) {
  constexpr std::array<std::string_view, 3> commands{"notice", "warning", "error"};
  constexpr std::ptrdiff_t most_shown = 10; // Of each severity, by GitHub.
  const Subjects subjects(sheet);
  std::vector<const Finding*> findings = addresses_of(sheet.findings);
  std::ranges::stable_sort(findings, std::greater(),
                           [](const Finding* finding) { return badness_of(*finding); });
  std::array<std::ptrdiff_t, commands.size()> totals{};
  for (const Finding* finding : findings) {
    ++totals.at(static_cast<std::size_t>(finding->severity));
  }
  std::array<std::ptrdiff_t, commands.size()> written{};
  for (const Finding* const next : findings) {
    const Finding& finding = *next;
    const auto severity = static_cast<std::size_t>(finding.severity);
    if (++written.at(severity) >= most_shown && totals.at(severity) > most_shown) {
      if (written.at(severity) == most_shown) {
        out.line("::{} title=ptxres::{} more of this severity are not shown; the text or the JSON "
                 "report has them all",
                 commands.at(severity), totals.at(severity) - most_shown + 1);
      }
      continue;
    }
    out << "::" << commands.at(static_cast<std::size_t>(finding.severity)) << ' ';
    if (!finding.location.file.empty()) {
      out << "file=" << escaped_property(repository_path(finding.location.file)) << ',';
    }
    if (finding.location.line != 0) {
      out << formatted("line={},", finding.location.line);
    }
    out.line("title=ptxres {}::{}", info_of(finding.rule).name,
             escaped_data(finding_text(subjects, finding)));
  }
}

} // namespace ptxres
