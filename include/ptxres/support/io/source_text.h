#pragma once

#include "ptxres/support/buffer.h"
#include "ptxres/support/error.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// A text file in UTF-8, with its name. Places in it are byte offsets, which become lines only on
/// demand. One thread uses it at a time.
class SourceText {
public:
  /// Decodes UTF-16, drops a byte-order mark and trailing NULs, and reads a lone CR as a line end.
  SourceText(std::string name, const Buffer& bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view text() const { return buffer_.bytes; }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

  [[nodiscard]] std::uint32_t line_of(std::size_t offset) const;
  /// Does now the counting that `line_of` would, while the text up to `offset` is in the cache.
  void index_lines(std::size_t offset) const;

  /// An error with the line and column of `offset`, and a caret under it.
  [[nodiscard]] Error error_at(std::size_t offset, const std::string& message) const;
  /// For parsers that give a line and a column. It is never past the end.
  [[nodiscard]] std::size_t offset_of(std::size_t line, std::size_t column) const;

private:
  std::string name_;
  Buffer buffer_;
  /// The line ends before each block of the text, as far as any question has reached.
  mutable std::vector<std::uint32_t> lines_before_block_{0};
};

} // namespace ptxres
