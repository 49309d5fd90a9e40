#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

struct JoinedLine {
  std::string text;
  /// False where only the next message shows its end, since that may have broken into it.
  bool is_whole = true;
};

/// The lines of a log that has become one: in a quoted string, with `\n` between them, or in a post
/// that dropped the line breaks. None for any other line. Gaps must be single spaces.
std::vector<JoinedLine> lines_joined_in(std::string_view line);

} // namespace ptxres
