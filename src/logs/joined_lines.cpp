#include "ptxres/logs/joined_lines.h"

#include "ptxres/support/text.h"

namespace ptxres {
namespace {

/// A Windows path has `\n` too, but not before these.
bool has_escaped_breaks(std::string_view line) {
  return contains_any(line, {"\\nptxas", "\\nnvlink", "\\n\"", "\\n'"});
}

std::vector<JoinedLine> escaped_lines(std::string_view rest) {
  std::vector<JoinedLine> lines(1);
  while (!rest.empty()) {
    if (consume(rest, "\\n") || consume(rest, "\\r")) {
      lines.emplace_back();
    } else {
      rest.remove_prefix(starts_with_any(rest, {"\\\\", "\\'", "\\\""}) ? 1 : 0);
      lines.back().text += rest.front();
      rest.remove_prefix(1);
    }
  }
  lines.back().is_whole = false;
  return lines;
}

bool starts_with_level(std::string_view text) {
  return (consume(text, "ptxas ") || consume(text, "nvlink ")) &&
         starts_with_any(text, {"info :", "warning :", "error :", "fatal :"});
}

bool starts_with_frame(std::string_view text) {
  return consume_number(text) && text.starts_with(" bytes stack frame");
}

std::vector<JoinedLine> collapsed_lines(std::string_view line) {
  // The first holds whatever comes before any of those.
  std::vector<JoinedLine> lines(1);
  for (const std::string_view word : split(line, ' ')) {
    const std::string_view rest = line.substr(static_cast<std::size_t>(word.data() - line.data()));
    if (starts_with_level(rest) || starts_with_frame(rest)) {
      lines.push_back({.is_whole = false});
    }
    lines.back().text.append(" ").append(word);
  }
  return lines.size() > 2 ? lines : std::vector<JoinedLine>();
}

} // namespace

std::vector<JoinedLine> lines_joined_in(std::string_view line) {
  return has_escaped_breaks(line) ? escaped_lines(line) : collapsed_lines(line);
}

} // namespace ptxres
