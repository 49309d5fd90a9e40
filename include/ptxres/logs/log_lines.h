#pragma once

#include "ptxres/logs/log_jobs.h"
#include "ptxres/model/finding.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/error.h"

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// How Triton's `OutOfResources` starts.
inline constexpr std::string_view out_of_resource = "out of resource: ";

enum class Level : std::uint8_t {
  info,
  warning,
  error,
  /// The bare "N bytes stack frame" line.
  frame,
};

/// One thing that a tool said, free of its wrappers and whole again if it was wrapped.
struct LogMessage {
  /// `ptxas`, `nvlink`, `nvcc`, `Triton`, or empty for the driver's linker.
  std::string tool;
  Level level = Level::info;
  std::string text;
  /// The place in the tool's input that it names, if any.
  Location location;
  /// The job that printed it, where several share a log.
  std::string stream;
  std::uint32_t log_line = 0;
  /// False for a last line that has no line break, and so may have been cut anywhere.
  bool ended = true;
};

/// A line without colour codes, HTML escapes, quoting, times and step numbers. `//` and the like
/// stay.
std::string unwrapped_line(std::string_view raw);

/// Finds the toolchain's messages in a log that arrives in pieces, and gives them in order. It
/// holds one line at a time, and the latest messages: a later line may continue one, or show its
/// job.
class LogScanner {
public:
  explicit LogScanner(std::function<void(const LogMessage&)> take) : take_(std::move(take)) {}

  /// The first piece tells the encoding.
  void feed(std::string_view bytes);
  void finish();
  /// Whether a line has started a PTX module or kernel, or had cuobjdump's figures.
  [[nodiscard]] bool saw_paste() const { return saw_paste_; }

  /// The first line that says that the build failed; its `log_line` is 0 if none has.
  [[nodiscard]] const LogMessage& failure() const { return failure_; }
  /// The first few different ones, each with its line but not its file.
  [[nodiscard]] const std::vector<Finding>& run_time_errors() const { return run_time_errors_; }

private:
  struct Held {
    /// From `prefix_of`.
    std::string prefix;
    /// From the tool's name on.
    std::string text;
    std::uint32_t log_line;
    bool ended;
  };

  /// Both are as `prefix_of` gives them.
  struct Prefixes {
    /// What is known to be no part of a message: wrappers, and the prefix of an open message.
    std::string known;
    /// That and all else before the line's message.
    std::string whole;
  };

  void scan_line(std::string_view raw, bool ended);
  /// Takes the known prefix off the line.
  Prefixes strip_prefix(std::string_view& line) const;
  void scan_plain_line(const Prefixes& prefixes, std::string_view line, bool ended);
  /// The message that a line with this prefix may continue, if any.
  [[nodiscard]] Held* open_message(const std::string& prefix) const;
  void hold(Held message, const std::string& known_prefix);
  void release_oldest();

  std::function<void(const LogMessage&)> take_;
  std::optional<Decoder> decoder_;
  std::string partial_line_;
  std::uint32_t line_ = 1;
  bool saw_paste_ = false;
  LogMessage failure_;
  std::vector<Finding> run_time_errors_;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  /// Those of `held_` that a line may yet continue, by their prefixes.
  std::map<std::string, Held*, std::less<>> open_;
  /// The one that the latest line belongs to, if it is open.
  Held* latest_ = nullptr;
  Jobs jobs_;
};

} // namespace ptxres
