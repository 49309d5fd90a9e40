#include "ptxres/ptx/scan.h"

#include "ptxres/ptx/scan_chunks.h"
#include "ptxres/support/platform/processor.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::ptx {

namespace {

/// One bit for each byte of the chunk at `bytes` that can stand in a name.
std::uint64_t word_bits(const char* bytes) {
  const chunks::Chunk c = chunks::load(bytes);
  return chunks::bits_of(chunks::starts_name(c) | chunks::in_range(c, '0', '9'));
}

} // namespace

std::size_t end_of_word(std::string_view text, std::size_t at) {
  for (; at + chunks::chunk_bytes <= text.size(); at += chunks::chunk_bytes) {
    if (const auto run = static_cast<std::size_t>(std::countr_one(word_bits(&text[at])));
        run < chunks::chunk_bytes) {
      return at + run;
    }
  }
  while (at < text.size() && is_word(text[at])) {
    ++at;
  }
  return at;
}

std::size_t start_of_last_word(std::string_view text) {
  std::size_t at = text.size();
  for (; at >= chunks::chunk_bytes; at -= chunks::chunk_bytes) {
    const std::uint64_t bits = word_bits(&text[at - chunks::chunk_bytes]);
    if (const auto run =
            static_cast<std::size_t>(std::countl_one(bits << (64 - chunks::chunk_bytes)));
        run < chunks::chunk_bytes) {
      return at - run;
    }
  }
  while (at != 0 && is_word(text[at - 1])) {
    --at;
  }
  return at;
}

std::size_t plain_prefix(std::string_view text) {
#ifdef PTXRES_HAVE_WIDE_SCAN
  if (static const bool is_wide = can_use_avx2(); is_wide) {
    return find_stop_wide(text.data(), text.size());
  }
#endif
  return chunks::find_stop(text.data(), text.size());
}

bool is_hidden_from_scan(std::string_view name) {
  return name.starts_with('%') || name.starts_with("$L") || name.starts_with("bra");
}

Decimals leading_decimals(std::string_view text) {
  // Each lane counts its own commas, so a stretch must end before one can overflow.
  constexpr std::size_t stretch_bytes = 255 * chunks::chunk_bytes;
  chunks::Chunk commas{};
  std::size_t at = 0;
  for (; at + chunks::chunk_bytes <= std::min(text.size(), stretch_bytes);
       at += chunks::chunk_bytes) {
    const chunks::Chunk c = chunks::load(&text[at]);
    if (chunks::bits_of(
            ~(chunks::in_range(c, '0', '9') | chunks::in_range(c, ',', '-') | (c == ' '))) != 0) {
      break;
    }
    commas -= __builtin_bit_cast(chunks::Chunk, c == ',');
  }
  Decimals decimals{.bytes = text.substr(0, at).rfind(',') + 1};
  for (std::size_t lane = 0; at != 0 && lane < chunks::chunk_bytes; ++lane) {
    decimals.commas += commas[lane];
  }
  return decimals;
}

std::size_t skip_inert_bytes(std::string_view text, std::size_t at) {
  for (; at + chunks::chunk_bytes <= text.size(); at += chunks::chunk_bytes) {
    const chunks::Chunk c = chunks::load(&text[at]);
    if (const std::uint64_t stops =
            chunks::bits_of(chunks::needs_lexer(c) | (c == '{') | (c == '}'));
        stops != 0) {
      return at + static_cast<std::size_t>(std::countr_zero(stops));
    }
  }
  return at;
}

} // namespace ptxres::ptx
