#include "ptxres/input/json_outline.h"

#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"

namespace ptxres {
namespace {

/// The offset of the quote that closes the string whose content starts at `at`, or past the end.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  while (at < text.size() && text[at] != '"') {
    at += text[at] == '\\' ? 2U : 1U;
  }
  return at;
}

/// Takes the brackets and commas of a text, in order.
class Outliner {
public:
  explicit Outliner(const SourceText& source) : source_(&source) {}

  [[nodiscard]] bool is_in_root() const { return depth_ == 1; }

  void open(std::size_t at, bool is_wanted_array) {
    if (++depth_ > limits::nesting_depth) {
      throw source_->error_at(at,
                              formatted("JSON nested more than {} deep", limits::nesting_depth));
    }
    if (is_wanted_array && element_start_ == 0) {
      in_array_ = true;
      outline_.cut.offset = element_start_ = at + 1;
    }
    count_value(at);
  }

  void close() {
    depth_ -= depth_ == 0 ? 0 : 1;
    in_array_ &= depth_ > 1;
  }

  void comma(std::size_t at) {
    count_value(at);
    if (in_array_ && depth_ == 2) {
      outline_.elements.push_back({element_start_, at - element_start_});
      element_start_ = at + 1;
      element_values_ = 0;
    }
  }

  JsonOutline finish() {
    if (!outline_.elements.empty()) {
      outline_.cut.size = outline_.elements.back().offset - outline_.cut.offset;
      outline_.elements.pop_back();
    }
    return std::move(outline_);
  }

private:
  void count_value(std::size_t at) {
    if (++(in_array_ && depth_ > 2 ? element_values_ : other_values_) > limits::json_values) {
      throw source_->error_at(at, formatted("JSON of more than {} values", limits::json_values));
    }
  }

  const SourceText* source_;
  JsonOutline outline_;
  std::size_t depth_ = 0;
  bool in_array_ = false;
  /// 0 until the array is found.
  std::size_t element_start_ = 0;
  std::size_t element_values_ = 0;
  std::size_t other_values_ = 0;
};

} // namespace

JsonOutline outline_json(const SourceText& source, std::string_view key) {
  const std::string_view text = source.text();
  if (text.size() > limits::json_bytes) {
    throw Error(formatted("JSON of more than {} bytes", limits::json_bytes),
                {.file = source.name()});
  }
  Outliner outliner(source);
  std::string_view last_string;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      const std::size_t start = at + 1;
      at = closing_quote(text, start);
      last_string = text.substr(start, at - start);
    } else if (c == '[' || c == '{') {
      outliner.open(at, c == '[' && outliner.is_in_root() && !key.empty() && last_string == key);
    } else if (c == ']' || c == '}') {
      outliner.close();
    } else if (c == ',') {
      outliner.comma(at);
    }
  }
  return outliner.finish();
}

} // namespace ptxres
