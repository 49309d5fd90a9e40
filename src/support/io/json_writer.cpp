#include "ptxres/support/io/json_writer.h"

#include "ptxres/support/encoding.h"

#include <string>

namespace ptxres {
namespace {

/// Whether the text is printable ASCII with no quote, backslash or `markup`.
bool is_plain(std::string_view text, char markup) {
  return std::ranges::all_of(
      text, [&](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != markup; });
}

std::string escaped(std::string_view text, char markup) {
  std::string result;
  while (!text.empty()) {
    const auto [sequence, code] = first_character(text);
    if (!code) {
      result += "\\ufffd";
    } else if (code == U'"' || code == U'\\') {
      result.append("\\").append(sequence);
    } else if (code < U'\u00A0' && !is_plain(sequence, markup)) {
      result += formatted("\\u{:04x}", static_cast<unsigned>(*code)); // Markup and controls.
    } else {
      result += sequence;
    }
    text.remove_prefix(sequence.size());
  }
  return result;
}

} // namespace

void JsonWriter::break_line() { *out_ << '\n' << std::string(2 * depth_, ' '); }

void JsonWriter::start_token() {
  if (after_ == After::value) {
    *out_ << ',';
  }
  if (after_ != After::key && depth_ <= indented_depth_) {
    break_line();
  } else if (after_ == After::value) {
    *out_ << ' ';
  }
  after_ = After::value;
}

void JsonWriter::literal(std::string_view spelling) {
  start_token();
  *out_ << spelling;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  start_token();
  *out_ << '"' << name << "\": ";
  after_ = After::key;
  return *this;
}

void JsonWriter::text(std::string_view value) {
  const char markup = escape_markup_ ? '<' : '"';
  start_token();
  *out_ << '"';
  is_plain(value, markup) ? *out_ << value : *out_ << escaped(value, markup);
  *out_ << '"';
}

void JsonWriter::number(std::uint64_t value) { literal(std::to_string(value)); }

void JsonWriter::flag(bool value) { value ? literal("true") : literal("false"); }

void JsonWriter::null() { literal("null"); }

JsonWriter& JsonWriter::escaped_key(std::string_view name) {
  return key(escaped(name, escape_markup_ ? '<' : '"'));
}

void JsonWriter::integer(std::optional<std::int64_t> value) {
  value ? literal(std::to_string(*value)) : null();
}

void JsonWriter::real(double value) {
  const std::string digits = formatted("{}", value);
  literal(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

void JsonWriter::open(char bracket) {
  literal({&bracket, 1});
  ++depth_;
  after_ = After::bracket;
}

void JsonWriter::close(char bracket) {
  if (depth_-- <= indented_depth_ && after_ == After::value) {
    break_line();
  }
  *out_ << bracket << (depth_ == 0 ? "\n" : "");
  after_ = After::value;
}

} // namespace ptxres
