#pragma once

#include "ptxres/support/io/source_text.h"
#include "ptxres/support/text.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ptxres::ptx {

enum class TokenKind : std::uint8_t {
  end,
  /// `tile`, `%r1`, `$L__BB0_1`, `ld`.
  name,
  /// `.shared`, `.u32`, `.shared::cta`: a directive, a type or an opcode's modifier.
  directive,
  number,
  /// With its quotes.
  string,
  /// One character.
  punctuation,
};

struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;

  [[nodiscard]] bool is(char c) const {
    return kind == TokenKind::punctuation && text.front() == c;
  }
};

/// Pulls tokens from a text, one at a time. Tokens are views into it, and none is stored.
class Lexer {
public:
  explicit Lexer(const SourceText& source) : source_(&source), text_(source.text()) {}

  Token next() {
    // Punctuation that can start nothing longer is the commonest token, and needs no call.
    const char c = skip_trivia();
    if (c == ',' || c == ';' || c == '[' || c == ']') {
      return {TokenKind::punctuation, {&text_[at_++], 1}};
    }
    return read_token(c);
  }
  [[nodiscard]] Token peek() const { return Lexer(*this).next(); }
  /// Takes the next token if its text is this.
  bool accept(std::string_view text);
  bool accept(char punctuation) {
    const std::size_t start = at_;
    const bool found = skip_trivia() == punctuation;
    at_ = found ? at_ + 1 : start;
    return found;
  }
  /// Takes the next token, or throws "expected `what`".
  Token expect(TokenKind kind, std::string_view what);
  void expect(char punctuation);
  /// Takes an integer literal, in any base, or `WARP_SZ`.
  std::uint64_t expect_integer(std::string_view what);

  /// Steps over white space, comments and line markers, and returns the character after them, or
  /// NUL at the end.
  [[gnu::always_inline]] char skip_trivia() {
    std::size_t at = at_;
    while (is_space(char_at(at))) {
      ++at;
    }
    at_ = at;
    const char c = char_at(at);
    return c == '/' || c == '#' || c == '@' ? skip_comments() : c;
  }

  /// Steps past the `}` that matches a `{` just taken, without making tokens.
  void skip_block();

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
  [[nodiscard]] std::uint32_t offset() const { return static_cast<std::uint32_t>(at_); }
  [[nodiscard]] std::uint32_t offset_of(const Token& token) const {
    return static_cast<std::uint32_t>(token.text.data() - text_.data());
  }
  void seek(std::uint32_t offset) { at_ = offset; }
  void advance(std::size_t bytes) { at_ += bytes; }

  [[nodiscard]] Error error_at(const Token& token, const std::string& message) const;
  [[nodiscard]] Error unexpected(const Token& token, std::string_view wanted) const;

private:
  [[nodiscard]] char char_at(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  char skip_comments();
  Token read_token(char first);
  [[noreturn]] void reject_byte() const;
  [[nodiscard]] std::size_t end_of_line(std::size_t at) const;
  [[nodiscard]] std::size_t end_of_number(std::size_t at) const;
  [[nodiscard]] std::size_t end_of_string(std::size_t at) const;
  [[nodiscard]] std::size_t end_of_ignored_line(std::size_t at) const;

  const SourceText* source_;
  std::string_view text_;
  std::size_t at_ = 0;
};

/// The value of an integer literal: decimal, hexadecimal, octal or binary, with an optional `U`.
std::optional<std::uint64_t> integer_value(std::string_view literal);

/// A string token's content, with its escapes resolved.
std::string string_value(std::string_view literal);

} // namespace ptxres::ptx
