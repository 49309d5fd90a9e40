#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__) && !defined(PTXRES_PORTABLE_SCAN)
#include <emmintrin.h>
#endif

/// The scanner's vector code. It is compiled once for any processor and once for AVX2, each time in
/// a namespace of its own, and calls no library function that the two builds could come to share.
#if defined(__AVX2__)
namespace ptxres::ptx::wide {
inline constexpr std::size_t chunk_bytes = 32;
#else
namespace ptxres::ptx::narrow {
inline constexpr std::size_t chunk_bytes = 16;
#endif

inline constexpr std::size_t block_bytes = 64;

/// The compiler's portable vector types, which every target supports.
using Chunk = unsigned char __attribute__((vector_size(chunk_bytes)));
using Test = signed char __attribute__((vector_size(chunk_bytes)));

inline Chunk load(const char* bytes) {
  Chunk chunk;
  std::memcpy(&chunk, bytes, chunk_bytes);
  return chunk;
}

/// One bit a byte, the first byte lowest.
inline std::uint64_t bits_of(Test test) {
#if defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_epi8(__builtin_bit_cast(__m256i, test)));
#elif defined(__SSE2__) && !defined(PTXRES_PORTABLE_SCAN)
  return static_cast<unsigned>(_mm_movemask_epi8(__builtin_bit_cast(__m128i, test)));
#else
  // The product gathers the top bit of each of eight bytes in its own top byte.
  const auto gather = [](std::uint64_t half) {
    return ((half & 0x8080808080808080U) * 0x0002040810204081U) >> 56U;
  };
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(test);
  return gather(halves[0]) | (gather(halves[1]) << 8U);
#endif
}

/// Shifts the range to the bottom of the signed bytes, where one comparison tests it.
inline Test in_range(Chunk c, unsigned char first, unsigned char last) {
  return __builtin_bit_cast(Test, c + static_cast<unsigned char>(0x80 - first)) <
         static_cast<signed char>(last - first - 0x7F);
}

inline Test starts_name(Chunk c) { return in_range(c | 0x20, 'a', 'z') | (c == '_') | (c == '$'); }

/// Comments, strings, preprocessor lines, and bytes that are not ASCII.
inline Test needs_lexer(Chunk c) {
  return (c == '/') | ((c | 1) == '#') | (__builtin_bit_cast(Test, c) <= 0);
}

struct BlockBits {
  /// Letters, digits, `_`, `$` and `%`.
  std::uint64_t word = 0;
  std::uint64_t dot = 0;
  /// Where a name that is not hidden would start, if no word or dot comes before.
  std::uint64_t visible = 0;
  /// Where `bar`, `barrier` or `alloca` would start.
  std::uint64_t counted = 0;
  /// On or just before what always needs the lexer.
  std::uint64_t stop = 0;
};

/// Reads two bytes past the block.
[[gnu::always_inline]] inline BlockBits classify(const char* block) {
  BlockBits bits;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < block_bytes; at += chunk_bytes) {
    const Chunk c = load(block + at);
    const Chunk next = load(block + at + 1);
    const Test letter = starts_name(c);
    const Test word = letter | in_range(c, '0', '9') | (c == '%');
    const Test hidden =
        ((c == '$') & (next == 'L')) | ((c == 'b') & (next == 'r') & (load(block + at + 2) == 'a'));
    // A vector operand's braces touch its registers, and a modifier's dot touches its opcode.
    const Test structure =
        ((c == '{') & ~(next == '%')) | (~word & ((next == '}') | (next == '.')));
    bits.word |= bits_of(word) << at;
    bits.dot |= bits_of(c == '.') << at;
    bits.visible |= bits_of(letter & ~hidden) << at;
    bits.counted |= bits_of(((c == 'b') & (next == 'a')) | ((c == 'a') & (next == 'l'))) << at;
    bits.stop |= bits_of(structure | needs_lexer(c)) << at;
  }
  return bits;
}

/// The first place from `at` that the parser has to see, or a place near the end of the text.
inline std::size_t find_stop(const char* text, std::size_t size, std::size_t at) {
  std::uint64_t after_part = 0;
  std::uint64_t carry = 0;
  for (; at + block_bytes + 2 <= size; at += block_bytes) {
    const BlockBits bits = classify(text + at);
    const std::uint64_t part = bits.word | bits.dot;
    const std::uint64_t names = bits.visible & ~((part << 1U) | after_part);
    // Adding a name's first bit to its run of bits carries out just past its end. An opcode has
    // a dot there.
    const std::uint64_t sum = bits.word + names + carry;
    if (const std::uint64_t stops = (sum & ~part) | (names & bits.counted) | bits.stop;
        stops != 0) {
      at += static_cast<std::size_t>(__builtin_ctzll(stops));
      break;
    }
    carry = sum < bits.word ? 1 : 0;
    after_part = part >> (block_bytes - 1);
  }
  return at;
}

} // namespace

namespace ptxres::ptx {

#if defined(__AVX2__)
namespace chunks = wide;
#else
namespace chunks = narrow;
#endif

/// `find_stop` from the AVX2 build, for processors that have it.
std::size_t find_stop_wide(const char* text, std::size_t size, std::size_t at);

} // namespace ptxres::ptx
