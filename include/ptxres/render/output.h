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
    constexpr std::size_t piece_bytes = 65536;
    text_ += piece;
    if (text_.size() >= piece_bytes) {
      flush();
    }
    return *this;
  }

  Output& operator<<(char c) {
    text_ += c;
    return *this;
  }

  template <typename... Arguments>
  void line(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    *this << formatted(pattern, arguments...) << '\n';
  }

  void flush() {
    if (sink_) {
      sink_(text_);
      text_.clear();
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  std::function<void(std::string_view)> sink_;
  std::string text_;
};

} // namespace ptxres
