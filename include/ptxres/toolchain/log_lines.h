#pragma once

#include "ptxres/support/encoding.h"
#include "ptxres/support/error.h"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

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
  /// Tells apart the projects or steps that share a log.
  std::string stream;
  std::uint32_t log_line = 0;
  /// False for a last line that has no line break, and so may have been cut anywhere.
  bool ended = true;
};

/// A line without colour codes, HTML escapes, quoting, times and step numbers. `//` and the like
/// stay.
std::string unwrapped_line(std::string_view raw);

/// Finds the toolchain's messages in a log that arrives in pieces. It holds one line at a time,
/// and one message for each stream, which the next line may continue.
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

private:
  struct Held {
    /// From the tool's name on.
    std::string text;
    std::uint32_t log_line;
    bool ended;
  };

  void scan_line(std::string_view raw, bool ended);
  void scan_plain_line(const std::string& stream, std::string_view line, bool ended);
  void release(const std::string& stream);

  std::function<void(const LogMessage&)> take_;
  std::optional<Decoder> decoder_;
  std::string partial_line_;
  std::uint32_t line_ = 0;
  bool saw_paste_ = false;
  LogMessage failure_;
  std::map<std::string, Held> held_;
};

} // namespace ptxres
