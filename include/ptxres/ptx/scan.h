#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#if defined(__SSE2__) && !defined(PTXRES_PORTABLE_SCAN)
#include <emmintrin.h>
#endif

/// Classifies text sixteen bytes at a time. Most of a module is instructions that name only
/// `%registers`, and this is how the parser steps over them without making tokens.
namespace ptxres::ptx {

inline constexpr std::size_t chunk_bytes = 16;

/// One bit a byte, the first byte lowest.
struct ChunkBits {
  /// Letters, `_` and `$`, which can start a name.
  unsigned name_start;
  /// Those, digits, `%` and `.`, after which a letter does not start a name.
  unsigned name_part;
  unsigned semicolon;
  /// What only the lexer can judge: comments, strings, labels, braces, and bytes that are not
  /// ASCII.
  unsigned unusual;
};

/// The compiler's portable vector type, which every target supports.
using Chunk = unsigned char __attribute__((vector_size(chunk_bytes)));
using ChunkTest = signed char __attribute__((vector_size(chunk_bytes)));

inline unsigned bits_of(ChunkTest test) {
#if defined(__SSE2__) && !defined(PTXRES_PORTABLE_SCAN)
  return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(test)));
#else
  // The product gathers the top bit of each of eight bytes in its own top byte.
  const auto gather = [](std::uint64_t half) {
    return static_cast<unsigned>(((half & 0x8080808080808080U) * 0x0002040810204081U) >> 56U);
  };
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(test);
  return gather(halves[0]) | (gather(halves[1]) << 8U);
#endif
}

inline Chunk load_chunk(const char* bytes) {
  Chunk chunk;
  std::memcpy(&chunk, bytes, chunk_bytes);
  return chunk;
}

inline ChunkTest starts_name(Chunk c) { return ((c | 0x20) - 'a' < 26) | (c == '_') | (c == '$'); }
inline ChunkTest is_digit_in(Chunk c) { return c - '0' < 10; }

inline ChunkBits classify(const char* bytes) {
  const Chunk c = load_chunk(bytes);
  const ChunkTest start = starts_name(c);
  return {.name_start = bits_of(start),
          .name_part = bits_of(start | is_digit_in(c) | (c == '%') | (c == '.')),
          .semicolon = bits_of(c == ';'),
          .unusual = bits_of((c > 'z') | (c == '/') | (c == ':') | ((c | 1) == '#'))};
}

/// The end of the run of letters, digits, `_` and `$` from `at`, as far as whole chunks go.
inline std::size_t skip_word_chunks(std::string_view text, std::size_t at) {
  while (at + chunk_bytes <= text.size()) {
    const Chunk c = load_chunk(&text[at]);
    const auto run =
        static_cast<std::size_t>(std::countr_one(bits_of(starts_name(c) | is_digit_in(c))));
    at += run;
    if (run < chunk_bytes) {
      break;
    }
  }
  return at;
}

/// The offset after the `;` of the instruction whose opcode starts at `at`, if its operands are
/// only
/// `%registers` and numbers. Otherwise 0.
inline std::size_t end_of_plain_instruction(std::string_view text, std::size_t at) {
  constexpr std::size_t step = 2 * chunk_bytes;
  for (unsigned after_name = 1; at + step <= text.size(); at += step) {
    const ChunkBits low = classify(&text[at]);
    const ChunkBits high = classify(&text[at + chunk_bytes]);
    const auto both = [&](unsigned ChunkBits::* field) {
      return low.*field | (high.*field << chunk_bytes);
    };
    const unsigned parts = both(&ChunkBits::name_part);
    const unsigned names = both(&ChunkBits::name_start) & ~((parts << 1U) | after_name);
    const unsigned ends = both(&ChunkBits::semicolon);
    if (const unsigned stops = names | ends | both(&ChunkBits::unusual); stops != 0) {
      const auto first = static_cast<unsigned>(std::countr_zero(stops));
      return ((ends >> first) & 1U) != 0 ? at + first + 1 : 0;
    }
    after_name = parts >> (step - 1);
  }
  return 0;
}

} // namespace ptxres::ptx
