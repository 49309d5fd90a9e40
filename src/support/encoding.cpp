#include "ptxres/support/encoding.h"

#include "ptxres/support/format.h"

#include <algorithm>
#include <cstdint>
#include <locale>
#include <utf8proc.h>

namespace ptxres {
namespace {

/// Controls, and the code points that break lines or reorder text on screen.
bool is_control(char32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(static_cast<utf8proc_int32_t>(code));
  return property.category == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

std::size_t width_of(const Character& character) {
  return character.code ? static_cast<std::size_t>(
                              utf8proc_charwidth(static_cast<utf8proc_int32_t>(*character.code)))
                        : 1;
}

/// The longest start of `text` that takes at most `columns`.
std::string_view first_columns(std::string_view text, std::size_t columns) {
  std::string_view rest = text;
  while (!rest.empty()) {
    const Character character = first_character(rest);
    if (width_of(character) > columns) {
      break;
    }
    columns -= width_of(character);
    rest.remove_prefix(character.bytes.size());
  }
  return text.substr(0, text.size() - rest.size());
}

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c < '\x7F'; });
}

} // namespace

Decoder::Decoder(std::string_view head) {
  // Without a mark, UTF-16 shows as ASCII with a NUL in every other byte.
  const auto alternates = [&](std::size_t nul) {
    return head.size() >= 4 && head[nul] == 0 && head[nul + 2] == 0 && head[1 - nul] != 0 &&
           head[3 - nul] != 0;
  };
  const bool little_mark = head.starts_with("\xFF\xFE");
  const bool big_mark = head.starts_with("\xFE\xFF");
  if (little_mark || big_mark || alternates(0) || alternates(1)) {
    high_byte_ = little_mark || (!big_mark && alternates(1)) ? 1 : 0;
    mark_bytes_ = little_mark || big_mark ? 2 : 0;
  } else if (head.starts_with("\xEF\xBB\xBF")) {
    mark_bytes_ = 3;
  }
}

std::string_view Decoder::decode(std::string_view bytes) {
  const std::size_t skipped = std::min(mark_bytes_, bytes.size());
  bytes.remove_prefix(skipped);
  mark_bytes_ -= skipped;
  if (!high_byte_) {
    return bytes;
  }
  undecoded_ += bytes;
  std::u16string units(undecoded_.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto byte = [&](std::size_t place) {
      return static_cast<unsigned char>(undecoded_[(2 * i) + place]);
    };
    units[i] = static_cast<char16_t>((byte(*high_byte_) * 256) + byte(1 - *high_byte_));
  }
  using Converter = std::codecvt<char16_t, char, std::mbstate_t>;
  decoded_.resize(units.size() * 3);
  std::mbstate_t state{};
  const char16_t* in = units.data();
  char* out = decoded_.data();
  while (std::use_facet<Converter>(std::locale::classic())
             .out(state, in, std::to_address(units.end()), in, out, std::to_address(decoded_.end()),
                  out) == Converter::error) {
    ++in; // A lone surrogate.
  }
  undecoded_.erase(0, 2 * static_cast<std::size_t>(in - units.data()));
  return {decoded_.data(), out};
}

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(
      std::bit_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return length > 0 ? Character{text.substr(0, static_cast<std::size_t>(length)),
                                static_cast<char32_t>(code)}
                    : Character{text.substr(0, 1), std::nullopt};
}

std::string printable(std::string_view text) {
  if (is_printable_ascii(text)) {
    return std::string(text);
  }
  std::string safe;
  while (!text.empty()) {
    const auto [bytes, code] = first_character(text);
    if (code && !is_control(*code)) {
      safe += bytes;
    } else {
      for (const char c : bytes) {
        safe += formatted("\\x{:02x}", static_cast<unsigned char>(c));
      }
    }
    text.remove_prefix(bytes.size());
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  if (is_printable_ascii(text)) {
    return text.size();
  }
  std::size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    columns += width_of(character);
    text.remove_prefix(character.bytes.size());
  }
  return columns;
}

std::string elided(std::string_view text, std::size_t width) {
  constexpr std::string_view dots = "...";
  std::string safe = printable(text);
  const std::size_t columns = display_width(safe);
  if (columns <= width || width <= dots.size()) {
    return safe;
  }
  const std::size_t tail = (width - dots.size()) / 2;
  const std::size_t start = first_columns(safe, width - dots.size() - tail).size();
  std::string_view gone = first_columns(safe, columns - tail);
  if (display_width(gone) < columns - tail) { // A wide character straddles the cut.
    gone = first_columns(safe, columns - tail + 1);
  }
  return safe.replace(start, gone.size() - start, dots);
}

std::string elided_between_words(std::string_view text, std::size_t width) {
  std::string safe = printable(text);
  if (display_width(safe) <= width) {
    return safe;
  }
  const std::size_t half = (width - std::min<std::size_t>(width, 3)) / 2;
  constexpr std::string_view breaks = "/\\<>(), ";
  const std::size_t start = safe.find_last_of(breaks, half - std::min<std::size_t>(half, 1)) + 1;
  const std::size_t end =
      std::min(safe.find_first_of(breaks, safe.size() - (2 * half) + std::min(start, 2 * half)),
               safe.find_last_of(breaks));
  return end == std::string::npos || end <= start
             ? safe
             : safe.substr(0, start) + "..." + safe.substr(end);
}

} // namespace ptxres
