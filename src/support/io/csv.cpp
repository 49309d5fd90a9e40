#include "ptxres/support/io/csv.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <utility>

namespace ptxres {

std::optional<std::string_view> LineReader::next() {
  line_.clear();
  ++number_;
  while (!piece_.empty() || !(piece_ = text_()).empty()) {
    if (std::exchange(is_after_cr_, false) && consume(piece_, "\n")) {
      continue;
    }
    const auto length = static_cast<std::size_t>(
        std::ranges::find_if(piece_, [](char c) { return c == '\n' || c == '\r'; }) -
        piece_.begin());
    line_ += piece_.substr(0, length);
    piece_.remove_prefix(length);
    if (line_.size() > limits::csv_row_bytes) {
      throw Error(formatted("a row is longer than {} bytes", limits::csv_row_bytes));
    }
    is_after_cr_ = consume(piece_, "\r");
    if (is_after_cr_ || consume(piece_, "\n")) {
      return line_;
    }
  }
  return line_.empty() ? std::nullopt : std::optional<std::string_view>(line_);
}

CsvRow split_row(std::string_view line, char separator) {
  CsvRow row;
  std::string field;
  char last = 0;
  for (const char next : line) {
    if (next == separator && !row.is_open) {
      row.fields.emplace_back(trim(field));
      field.clear();
    } else if (next != '"' || (!row.is_open && last == '"')) {
      field += next;
    }
    row.is_open ^= next == '"';
    last = next;
  }
  row.fields.emplace_back(trim(field));
  return row;
}

} // namespace ptxres
