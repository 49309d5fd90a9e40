#include "ptxres/render/formats.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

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

} // namespace

void write_github_annotations(Output& out, const Sheet& sheet) {
  constexpr std::array<std::string_view, 3> commands{"notice", "warning", "error"};
  const Subjects subjects(sheet);
  for (const Finding& finding : sheet.findings) {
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
