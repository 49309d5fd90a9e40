#pragma once

#include "ptxres/support/format.h"

#include <functional>
#include <string>
#include <string_view>

namespace ptxres {

/// Text on its way out. It goes to the sink in large pieces, so a report is never whole in memory.
class Output {
public:
  /// Without a sink, everything stays in `text`.
  explicit Output(std::function<void(std::string_view)> sink = {}) : sink_(std::move(sink)) {}

  Output& operator<<(std::string_view piece) {
    constexpr std::size_t flush_at = 32768;
    if (buffer_.append(piece).size() >= flush_at) {
      flush();
    }
    return *this;
  }

  Output& operator<<(char c) {
    buffer_.push_back(c);
    return *this;
  }

  template <typename... Arguments>
  void line(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    *this << formatted(pattern, arguments...) << '\n';
  }

  void flush() {
    if (sink_) {
      sink_(buffer_);
      buffer_.clear();
    }
  }

  [[nodiscard]] std::string text() const { return buffer_; }

private:
  std::function<void(std::string_view)> sink_;
  std::string buffer_;
};

} // namespace ptxres
