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

/// Tests on many bytes at once. A file that is compiled for AVX2 gets wider chunks, in a namespace
/// of their own, so that the linker never takes its code for another file's.
#if defined(__AVX2__)
namespace ptxres::wide {
inline constexpr std::size_t chunk_bytes = 32;
#else
namespace ptxres::narrow {
inline constexpr std::size_t chunk_bytes = 16;
#endif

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

/// `test & ~excluded`. On unsigned bytes, compilers make it one instruction and not a blend.
inline Test without(Test test, Test excluded) {
  return __builtin_bit_cast(Test,
                            __builtin_bit_cast(Chunk, test) & ~__builtin_bit_cast(Chunk, excluded));
}

/// Shifts the range to the bottom of the signed bytes, where one comparison tests it.
inline Test in_range(Chunk c, unsigned char first, unsigned char last) {
  return __builtin_bit_cast(Test, c + static_cast<unsigned char>(0x80 - first)) <
         static_cast<signed char>(last - first - 0x7F);
}

} // namespace

namespace ptxres {
#if defined(__AVX2__)
namespace chunks = wide;
#else
namespace chunks = narrow;
#endif
} // namespace ptxres
