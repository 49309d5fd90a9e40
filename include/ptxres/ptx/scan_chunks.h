#pragma once

#include "ptxres/support/chunk.h"

#include <cstddef>
#include <cstdint>

/// The scanner's vector code. It is compiled once for any processor and once for AVX2, and calls no
/// library function that the two builds could come to share.
#if defined(__AVX2__)
namespace ptxres::wide {
#else
namespace ptxres::narrow {
#endif

inline constexpr std::size_t block_bytes = 64;
inline constexpr std::size_t prefetch_bytes = 4096;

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
    // A vector operand's braces touch its registers.
    const Test brace = without(c == '{', next == '%') | without(next == '}', word);
    bits.word |= bits_of(word) << at;
    bits.dot |= bits_of(c == '.') << at;
    bits.visible |= bits_of(without(letter, hidden)) << at;
    bits.counted |= bits_of(((c == 'b') & (next == 'a')) | ((c == 'a') & (next == 'l'))) << at;
    bits.stop |= bits_of(brace | needs_lexer(c)) << at;
  }
  return bits;
}

/// The first place that the parser has to see, or a place near the end of the text.
inline std::size_t find_stop(const char* text, std::size_t size) {
  std::size_t at = 0;
  std::uint64_t after_word = 0;
  std::uint64_t after_dot = 0;
  std::uint64_t carry = 0;
  for (; at + block_bytes + 2 <= size; at += block_bytes) {
    // The processor's own prefetching stops at the end of each page.
    __builtin_prefetch(text + (at + prefetch_bytes < size ? at + prefetch_bytes : at));
    const BlockBits bits = classify(text + at);
    const std::uint64_t starts = ~((bits.word << 1U) | after_word);
    const std::uint64_t names = bits.visible & starts & ~((bits.dot << 1U) | after_dot);
    // Adding a name's first bit to its run of bits carries out just past its end. An opcode has
    // a dot there.
    const std::uint64_t sum = bits.word + names + carry;
    const std::uint64_t name_ends = sum & ~(bits.word | bits.dot);
    const std::uint64_t directives = bits.dot & starts;
    if (const std::uint64_t stops = name_ends | directives | (names & bits.counted) | bits.stop;
        stops != 0) {
      return at + static_cast<std::size_t>(__builtin_ctzll(stops));
    }
    carry = sum < bits.word ? 1 : 0;
    after_word = bits.word >> (block_bytes - 1);
    after_dot = bits.dot >> (block_bytes - 1);
  }
  return at;
}

} // namespace

namespace ptxres::ptx {

/// `find_stop` from the AVX2 build, for processors that have it.
std::size_t find_stop_wide(const char* text, std::size_t size);

} // namespace ptxres::ptx
