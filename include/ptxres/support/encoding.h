#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace ptxres {

/// Turns a file as people save it into UTF-8 with no byte-order mark, a piece at a time.
class Decoder {
public:
  /// `head` is the start of the file, which tells its encoding.
  explicit Decoder(std::string_view head);

  [[nodiscard]] bool is_utf16() const { return high_byte_.has_value(); }

  /// The text of the next piece. It lasts until the next call, and no longer than `bytes`.
  std::string_view decode(std::string_view bytes);

private:
  /// For UTF-16, which byte of each pair is the high one.
  std::optional<std::size_t> high_byte_;
  std::size_t mark_bytes_ = 0;
  std::string undecoded_;
  std::string decoded_;
};

/// One UTF-8 sequence, or one byte that starts none.
struct Character {
  std::string_view bytes;
  std::optional<char32_t> code;
};

/// `text` must not be empty.
Character first_character(std::string_view text);

/// `text` with control characters, direction overrides and invalid UTF-8 spelled as `\xNN`, so
/// that it is safe in a terminal and on one line of any format.
std::string printable(std::string_view text);

/// The terminal columns that printable text takes.
std::size_t display_width(std::string_view text);

/// Printable `text`, cut in the middle to at most `width` columns.
std::string elided(std::string_view text, std::size_t width);

/// The same for a path or a signature, which loses only whole words and so can stay wider.
std::string elided_between_words(std::string_view text, std::size_t width);

} // namespace ptxres
