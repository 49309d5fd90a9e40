#include "ptxres/support/csv.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"

#include <utility>

namespace ptxres {

std::vector<std::string> CsvReader::next_row(bool spans_lines) {
  std::vector<std::string> fields;
  bool is_quoted = false;
  char last = 0;
  row_line_ = line_;
  for (std::size_t bytes = 0; !piece_.empty() || !(piece_ = text_()).empty(); ++bytes) {
    const char next = piece_.front();
    piece_.remove_prefix(1);
    if (bytes > limits::csv_row_bytes) {
      throw Error(formatted("a row is longer than {} bytes", limits::csv_row_bytes));
    }
    const bool ends_crlf = next == '\n' && is_after_cr_;
    is_after_cr_ = next == '\r';
    if (ends_crlf) {
      continue;
    }
    const bool ends_line = next == '\n' || next == '\r';
    if (fields.empty()) {
      fields.emplace_back();
    }
    line_ += ends_line ? 1 : 0;
    if (ends_line && (!is_quoted || !spans_lines)) {
      return fields;
    }
    if (next == ',' && !is_quoted) {
      fields.emplace_back();
    } else if (next != '"' || (!is_quoted && last == '"')) {
      fields.back() += next;
    }
    is_quoted ^= next == '"';
    last = next;
  }
  is_cut_short_ = is_quoted;
  return fields;
}

} // namespace ptxres
