#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline constexpr std::array<bool, 256> word_bytes = [] {
  std::array<bool, 256> table{};
  for (char c = 0; c < '\x7F'; ++c) {
    table.at(static_cast<unsigned char>(c)) = is_letter(c) || is_digit(c) || c == '_' || c == '$';
  }
  return table;
}();

/// Whether it can stand in a name. A table, since the lexer asks at every token.
constexpr bool is_word(char c) { return word_bytes.at(static_cast<unsigned char>(c)); }

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

[[gnu::always_inline]] constexpr bool is_one_of(std::string_view word,
                                                std::initializer_list<std::string_view> choices) {
  // Unrolled, each comparison is with a constant and needs no call.
#pragma GCC unroll 8
  for (const std::string_view choice : choices) {
    if (word == choice) {
      return true;
    }
  }
  return false;
}

/// Whether `word` is among the space-separated `words`.
bool is_listed(std::string_view word, std::string_view words);

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
[[gnu::always_inline]] constexpr bool
starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
#pragma GCC unroll 8
  for (const std::string_view prefix : prefixes) {
    if (text.starts_with(prefix)) {
      return true;
    }
  }
  return false;
}

/// Removes `prefix` from the front of `text`, if it is there.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) {
    return false;
  }
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes and returns a leading decimal number, if there is one that fits. Flattened, the
/// conversion is compiled for base 10 alone.
[[gnu::flatten]] inline std::optional<std::uint64_t> consume_number(std::string_view& text) {
  std::uint64_t value = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc()) {
    return std::nullopt;
  }
  text.remove_prefix(static_cast<std::size_t>(stop - text.data()));
  return value;
}

/// The text after the first `marker`; empty if there is none.
constexpr std::string_view after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + marker.size());
}

/// The text before the first `marker`; all of it if there is none.
constexpr std::string_view before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
/// The pieces between separators, empty ones left out.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The whole of `text` as an unsigned number.
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);

/// "1 kernel", "2 kernels".
std::string counted(std::uint64_t count, std::string_view noun);

/// Whether `text` matches `pattern`, in which `*` is any run and `?` any one byte. Brackets are
/// literal, since C++ signatures hold them.
bool matches_glob(std::string_view pattern, std::string_view text);

/// Single-character insertions, deletions and changes that turn one word into the other.
std::size_t edit_distance(std::string_view left, std::string_view right);
/// "; did you mean 'x'?" for the nearest choice; empty if none is near.
std::string suggestion(std::string_view word, std::span<const std::string_view> choices);

} // namespace ptxres
