#pragma once

#include "ptxres/support/pieces.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// Reads comma-separated rows, with or without quotes, from text of any length.
class CsvReader {
public:
  explicit CsvReader(Pieces text) : text_(std::move(text)) {}

  /// The next row's fields; none at the end. Unless `spans_lines`, the end of a line ends the row
  /// even inside quotes, as it must in text that may not be CSV at all.
  std::vector<std::string> next_row(bool spans_lines);

  /// Where the last row started.
  [[nodiscard]] std::uint32_t line() const { return row_line_; }
  /// Whether the text ended inside the last row's quotes.
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

private:
  Pieces text_;
  std::string_view piece_;
  std::uint32_t line_ = 1;
  std::uint32_t row_line_ = 0;
  bool is_cut_short_ = false;
  bool is_after_cr_ = false;
};

} // namespace ptxres
