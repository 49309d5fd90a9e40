#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

/// Writing: to the standard streams, and to files.
namespace ptxres {

using Sink = std::function<void(std::string_view)>;

/// What lies behind an output.
struct Screen {
  bool is_terminal = false;
  /// 0 if it has no width.
  std::uint64_t columns = 0;
  /// False for an old Windows console, which would print them.
  bool takes_escapes = true;
};

Screen error_screen();
/// Writes to standard error. A failure has nowhere to be reported.
void write_error(std::string_view text);
/// Whether standard output and standard error lead to the same place.
bool streams_are_one();

/// Sends what `write` produces to `path`, or to standard output for `-`. A regular file is replaced
/// so that a reader sees the old content or the new, and a failure loses nothing. A device, a pipe
/// or an open descriptor such as `/dev/stderr` is written in place. A closed pipe ends the output
/// quietly; any other failure throws.
void write_output(const std::string& path, const std::function<void(const Sink&, Screen)>& write);

/// Writes a private file that nothing else reads meanwhile.
void write_file(const std::string& path, std::string_view bytes);

} // namespace ptxres
