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

  /// Where up to `bytes` more can be written. `keep` then says where they ended.
  [[gnu::always_inline]] char* room_for(std::size_t bytes) {
    if (bytes > buffer_.size() - used_) {
      make_room(bytes);
    }
    return buffer_.data() + used_;
  }
  void keep(const char* end) { used_ = static_cast<std::size_t>(end - buffer_.data()); }

  Output& operator<<(std::string_view piece) {
    keep(std::ranges::copy(piece, room_for(piece.size())).out);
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
