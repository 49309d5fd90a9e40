#include "ptxres/support/encoding.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <iconv.h>

namespace ptxres {
namespace {

constexpr bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// C0 and C1 controls, and the code points that break lines or reorder text on screen.
bool is_control(std::string_view sequence) {
  if (sequence.size() == 1) {
    return sequence[0] < ' ' || sequence[0] == '\x7F';
  }
  return sequence <= "\xC2\x9F" || (sequence > "\xE2\x80\xA7" && sequence < "\xE2\x80\xAF") ||
         (sequence > "\xE2\x81\xA5" && sequence < "\xE2\x81\xAA") || sequence == "\xEF\xBF\xBE" ||
         sequence == "\xEF\xBF\xBF";
}

/// The byte offset of column `column`.
std::size_t offset_of_column(std::string_view text, std::size_t column) {
  std::size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    if (!is_continuation(text[offset]) && column-- == 0) {
      break;
    }
  }
  return offset;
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
    iconv_t converter =
        iconv_open("UTF-8", little_mark || (!big_mark && alternates(1)) ? "UTF-16LE" : "UTF-16BE");
    if (std::bit_cast<std::intptr_t>(converter) == -1) {
      throw system_failure("cannot decode UTF-16");
    }
    converter_.reset(converter, iconv_close);
    mark_bytes_ = little_mark || big_mark ? 2 : 0;
  } else if (head.starts_with("\xEF\xBB\xBF")) {
    mark_bytes_ = 3;
  }
}

std::string_view Decoder::decode(std::string_view bytes) {
  const std::size_t skipped = std::min(mark_bytes_, bytes.size());
  bytes.remove_prefix(skipped);
  mark_bytes_ -= skipped;
  if (!converter_) {
    return bytes;
  }
  undecoded_ += bytes;
  decoded_.resize(undecoded_.size() / 2 * 3);
  char* in = undecoded_.data();
  char* out = decoded_.data();
  std::size_t in_left = undecoded_.size();
  std::size_t out_left = decoded_.size();
  while (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) &&
         errno == EILSEQ) {
    in += 2; // A lone surrogate.
    in_left -= 2;
  }
  undecoded_.erase(0, undecoded_.size() - in_left);
  return {decoded_.data(), decoded_.size() - out_left};
}

std::size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return 1;
  }
  if (length == 1 || length > 4 || length > text.size() ||
      !std::ranges::all_of(text.substr(1, length - 1), is_continuation)) {
    return 0;
  }
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong =
      lead < 0xC2 || (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool surrogate = lead == 0xED && second >= 0xA0;
  const bool too_large = lead > 0xF4 || (lead == 0xF4 && second >= 0x90);
  return overlong || surrogate || too_large ? 0 : length;
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c < '\x7F'; })) {
    return std::string(text);
  }
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const std::string_view sequence = text.substr(0, std::max<std::size_t>(length, 1));
    if (length == 0 || is_control(sequence)) {
      for (const char c : sequence) {
        safe += formatted("\\x{:02x}", static_cast<unsigned char>(c));
      }
    } else {
      safe += sequence;
    }
    text.remove_prefix(sequence.size());
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string elided(std::string_view text, std::size_t width) {
  constexpr std::string_view dots = "...";
  std::string safe = printable(text);
  const std::size_t columns = display_width(safe);
  if (columns <= width || width <= dots.size()) {
    return safe;
  }
  const std::size_t tail = (width - dots.size()) / 2;
  const std::size_t head = width - dots.size() - tail;
  const std::size_t cut = offset_of_column(safe, head);
  return safe.replace(cut, offset_of_column(safe, columns - tail) - cut, dots);
}

} // namespace ptxres
