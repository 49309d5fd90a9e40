#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

/// Jobs that run at once share a log, and whatever starts them puts a prefix before each line:
/// `1>`, `#9`, `[ampere]`, `web-1 |`, `[1,0]<stderr>:`, `0:`. No shape is special. A job is any
/// text that stands before the toolchain's messages again and again.
namespace ptxres {

/// The text before a message, without quoting, spacing, times and counts of progress, which can
/// differ among the lines of one job.
std::string prefix_of(std::string_view text);

/// Shows `visit` each prefix that the line could have, the shortest first, with the rest of the
/// line. It stops when `visit` returns false.
using PrefixVisitor = std::function<bool(const std::string& prefix, std::string_view rest)>;
void visit_prefixes(std::string_view line, const PrefixVisitor& visit);

/// Tells the prefixes that name jobs from those that only happen to be there, such as line numbers,
/// an exception's name, or another program's unfinished line.
class Jobs {
public:
  /// A prefix names a job once it stands before two messages that have been added and not removed,
  /// one of them inside a kernel's block of lines.
  void add(const std::string& prefix, bool is_inside_block);
  void remove(const std::string& prefix);

  /// The longest job that starts the prefix; empty if none does.
  [[nodiscard]] std::string job_of(std::string_view prefix) const;

private:
  struct Sightings {
    std::size_t count = 0;
    bool is_inside_block = false;
  };

  std::map<std::string, Sightings> sightings_;
  std::set<std::string, std::less<>> jobs_;
};

} // namespace ptxres
