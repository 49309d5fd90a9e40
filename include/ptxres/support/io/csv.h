#pragma once

#include "ptxres/support/io/pieces.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Tables as text, among other text. A line break ends a row even inside quotes, so that a stray
/// quote in that other text cannot hide the rows after it.
namespace ptxres {

/// Reads a text of any length a line at a time. LF, CRLF and CR each end a line.
class LineReader {
public:
  explicit LineReader(Pieces text) : text_(std::move(text)) {}

  /// The next line, which lasts until the next call; nothing at the end.
  std::optional<std::string_view> next();

  /// The number of the latest line, from 1.
  [[nodiscard]] std::uint32_t number() const { return number_; }

private:
  Pieces text_;
  std::string_view piece_;
  std::string line_;
  std::uint32_t number_ = 0;
  bool is_after_cr_ = false;
};

struct CsvRow {
  /// At least one, each without its quotes and the spaces around it.
  std::vector<std::string> fields;
  /// Whether the line ends inside the last field's quotes.
  bool is_open = false;
};

CsvRow split_row(std::string_view line, char separator);

} // namespace ptxres
