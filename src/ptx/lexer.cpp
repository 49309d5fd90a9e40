#include "ptxres/ptx/lexer.h"

#include "ptxres/ptx/scan.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::ptx {

std::size_t Lexer::end_of_line(std::size_t at) const {
  return std::min(text_.find('\n', at), text_.size());
}

std::size_t Lexer::end_of_number(std::size_t at) const {
  const bool has_base = char_at(at) == '0' && is_letter(char_at(at + 1));
  for (;; ++at) {
    const char c = char_at(at);
    const bool exponent_sign =
        !has_base && (c == '+' || c == '-') && (text_[at - 1] == 'e' || text_[at - 1] == 'E');
    // In `.align 4.b8` the dot starts the next token.
    const bool point = c == '.' && (!is_letter(char_at(at + 1)) || char_at(at + 1) == 'e');
    if (!is_word(c) && !point && !exponent_sign) {
      return at;
    }
  }
}

std::size_t Lexer::end_of_string(std::size_t at) const {
  std::size_t end = at + 1;
  for (; char_at(end) != '"'; ++end) {
    if (end >= text_.size() || text_[end] == '\n') {
      throw source_->error_at(at, "this string has no closing quote");
    }
    // A Windows path can end in a backslash, so only a quote that more quotes follow is escaped.
    if (text_[end] == '\\' &&
        (char_at(end + 1) == '\\' ||
         (char_at(end + 1) == '"' && char_at(text_.find_first_of("\"\n", end + 2)) == '"'))) {
      ++end;
    }
  }
  return end + 1;
}

std::size_t Lexer::end_of_ignored_line(std::size_t at) const {
  const std::size_t end = end_of_line(at);
  if (text_[at] == '#') {
    const std::string_view directive = trim(text_.substr(at + 1, end - at - 1));
    if (!directive.empty() && !is_digit(directive.front()) &&
        !starts_with_any(directive, {"line", "pragma", "file"})) {
      throw source_->error_at(at,
                              "a preprocessor directive, which can change the result; run cpp on "
                              "the file first: cpp -P FILE | ptxres -");
    }
  }
  return end;
}

char Lexer::skip_comments() {
  for (;;) {
    const char c = char_at(at_);
    if (is_space(c)) {
      ++at_;
    } else if (c == '#' || (c == '@' && char_at(at_ + 1) == '@') ||
               (c == '/' && char_at(at_ + 1) == '/')) {
      at_ = end_of_ignored_line(at_); // `@@` starts the DWARF lines of the oldest compilers.
    } else if (c == '/' && char_at(at_ + 1) == '*') {
      const std::size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos) {
        throw source_->error_at(at_, "this comment has no end");
      }
      at_ = close + 2;
    } else {
      return c;
    }
  }
}

void Lexer::reject_byte() const {
  throw source_->error_at(
      at_, text_.substr(at_).starts_with("\u00A0")
               ? "a no-break space, as pasted from a web page; PTX needs a plain one"
               : formatted("byte 0x{:02x} is not allowed in PTX outside a comment; is the file "
                           "damaged, compressed, or neither UTF-8 nor UTF-16?",
                           static_cast<unsigned char>(text_[at_])));
}

Token Lexer::read_token(char first) {
  const std::size_t start = at_;
  const char second = char_at(start + 1);
  TokenKind kind = TokenKind::punctuation;
  if (is_digit(first) ||
      (first == '.' && is_digit(second) && (start == 0 || !is_word(text_[start - 1])))) {
    kind = TokenKind::number;
    at_ = end_of_number(start);
  } else if (first == '.' && is_word(second)) {
    kind = TokenKind::directive;
    at_ = end_of_word(text_, start + 1);
    while (char_at(at_) == ':' && char_at(at_ + 1) == ':') {
      at_ = end_of_word(text_, at_ + 2);
    }
  } else if (is_word(first) || (first == '%' && is_word(second))) {
    kind = TokenKind::name;
    at_ = end_of_word(text_, start + 1);
    if (at_ - start > limits::name_bytes) {
      throw source_->error_at(start, formatted("a name of more than {} bytes", limits::name_bytes));
    }
  } else if (first == '"') {
    kind = TokenKind::string;
    at_ = end_of_string(start);
  } else if (first > ' ' && first < '\x7F') {
    ++at_;
  } else if (start >= text_.size()) {
    kind = TokenKind::end;
  } else {
    reject_byte();
  }
  return {kind, {text_.data() + start, at_ - start}};
}

bool Lexer::accept(std::string_view text) {
  const std::size_t start = at_;
  if (skip_trivia() == text.front() && next().text == text) {
    return true;
  }
  at_ = start;
  return false;
}

Token Lexer::expect(TokenKind kind, std::string_view what) {
  const Token token = next();
  if (token.kind != kind) {
    throw unexpected(token, what);
  }
  return token;
}

void Lexer::expect(char punctuation) {
  if (!accept(punctuation)) {
    throw unexpected(next(), formatted("'{}'", punctuation));
  }
}

std::uint64_t Lexer::expect_integer(std::string_view what) {
  const Token token = next();
  if (const std::optional<std::uint64_t> value = integer_value(token.text)) {
    return *value;
  }
  const std::string_view digits = token.text.substr(token.text.starts_with("0x") ? 2 : 0);
  constexpr std::size_t digits_in_64_bits = 16;
  if (token.kind == TokenKind::number && digits.size() > digits_in_64_bits &&
      !contains(digits, ".")) {
    throw error_at(token, "this number overflows 64 bits");
  }
  throw unexpected(token, what);
}

void Lexer::skip_block() {
  for (std::size_t depth = 1; depth != 0;) {
    at_ = skip_inert_bytes(text_, at_);
    const char c = skip_trivia();
    if (at_ >= text_.size()) {
      throw unexpected(next(), "'}'");
    }
    at_ = c == '"' ? end_of_string(at_) : at_ + 1;
    depth = depth + (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
  }
}

Error Lexer::error_at(const Token& token, const std::string& message) const {
  return source_->error_at(offset_of(token), message);
}

Error Lexer::unexpected(const Token& token, std::string_view wanted) const {
  constexpr std::size_t shown_width = 40;
  if (token.kind == TokenKind::end) {
    return source_->error_at(
        text_.find_last_not_of(" \t\r\n") + 1,
        formatted("expected {}, but the file ends; it looks truncated", wanted));
  }
  return error_at(token, formatted("expected {}, found '{}'", wanted,
                                   elided(token.text.substr(0, limits::name_bytes), shown_width)));
}

std::optional<std::uint64_t> integer_value(std::string_view literal) {
  constexpr std::uint64_t warp_threads = 32;
  if (std::string_view rest = literal; !literal.starts_with('0')) {
    if (const std::optional<std::uint64_t> decimal = consume_number(rest); rest.empty()) {
      return decimal;
    }
  }
  if (literal == "WARP_SZ") {
    return warp_threads;
  }
  if (literal.ends_with('U')) {
    literal.remove_suffix(1);
  }
  if (consume(literal, "0x") || consume(literal, "0X")) {
    return parse_number(literal, 16);
  }
  if (consume(literal, "0b") || consume(literal, "0B")) {
    return parse_number(literal, 2);
  }
  return parse_number(literal, literal.starts_with('0') ? 8 : 10);
}

std::string string_value(std::string_view literal) {
  std::string_view rest = literal.substr(1, literal.size() - 2);
  std::string value;
  while (!rest.empty()) {
    // Compilers write bytes that are not ASCII in octal. A lower number is part of a Windows path.
    const std::uint64_t octal =
        rest.front() == '\\' ? parse_number(rest.substr(1, 3), 8).value_or(0) : 0;
    if (octal >= 0200 && octal <= 0377) {
      value += static_cast<char>(octal);
      rest.remove_prefix(4);
      continue;
    }
    if (starts_with_any(rest, {R"(\\)", R"(\")"})) {
      rest.remove_prefix(1);
    }
    value += rest.front();
    rest.remove_prefix(1);
  }
  return value;
}

} // namespace ptxres::ptx
