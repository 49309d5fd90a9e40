#pragma once

#include "ptxres/support/format.h"

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace ptxres {

/// Text on its way out. It goes to the sink in large pieces, so a report is never whole in memory.
class Output {
public:
  /// Without a sink, everything stays in `text`.
  explicit Output(std::function<void(std::string_view)> sink = {}) : sink_(std::move(sink)) {}

  [[gnu::always_inline]] Output& operator<<(std::string_view piece) {
    if (piece.size() > buffer_.size() - used_) {
      make_room(piece.size());
    }
    std::char_traits<char>::copy(buffer_.data() + used_, piece.data(), piece.size());
    used_ += piece.size();
    return *this;
  }

  Output& operator<<(char c) { return *this << std::string_view(&c, 1); }

  template <typename... Arguments>
  void line(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    *this << formatted(pattern, arguments...) << '\n';
  }

  void flush() {
    if (sink_) {
      sink_({buffer_.data(), used_});
      used_ = 0;
    }
  }

  /// Hands what has been written to `other`, and keeps the memory for more.
  void move_to(Output& other) {
    other << std::string_view(buffer_.data(), used_);
    used_ = 0;
  }

  [[nodiscard]] std::string text() const { return buffer_.substr(0, used_); }

private:
  [[gnu::noinline]] void make_room(std::size_t bytes) {
    constexpr std::size_t piece_bytes = 32768;
    flush();
    buffer_.resize(std::max(used_ + bytes, sink_ ? piece_bytes : 2 * buffer_.size()));
  }

  std::function<void(std::string_view)> sink_;
  std::string buffer_;
  std::size_t used_ = 0;
};

} // namespace ptxres
