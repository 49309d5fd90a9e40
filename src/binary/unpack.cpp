#include "ptxres/binary/fatbin.h"
#include "ptxres/support/limits.h"

#include <lz4.h>
#include <memory>
#include <zstd.h>

namespace ptxres {
namespace {

/// Each returns whether exactly `size` bytes came out.
bool inflate_zstd(std::string_view stored, char* out, std::size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  return ZSTD_decompressDCtx(context.get(), out, size, stored.data(), stored.size()) == size;
}

bool inflate_lz4(std::string_view stored, char* out, std::size_t size) {
  return stored.size() <= LZ4_MAX_INPUT_SIZE &&
         LZ4_decompress_safe(stored.data(), out, static_cast<int>(stored.size()),
                             static_cast<int>(size)) == static_cast<int>(size);
}

Buffer whole_payload(const Image& image, const Buffer& file) {
  if (image.compression == Compression::none) {
    return file.part(image.stored.bytes());
  }
  if (image.size > limits::decompressed_bytes ||
      (image.size > limits::small_member_bytes &&
       image.size / limits::compression_ratio > image.stored.size())) {
    throw Error(formatted(
        "its {} bytes claim to inflate to {}; the limits are {} bytes and {} to 1",
        image.stored.size(), image.size, limits::decompressed_bytes, limits::compression_ratio));
  }
  // Left uninitialised, so that a false size costs no memory.
  const std::shared_ptr<char> memory(static_cast<char*>(operator new(image.size)),
                                     [](char* bytes) { operator delete(bytes); });
  const bool is_zstd = image.compression == Compression::zstd;
  if (!(is_zstd ? inflate_zstd : inflate_lz4)(image.stored.bytes(), memory.get(), image.size)) {
    throw Error(formatted("its {} data is corrupt, or does not inflate to the {} bytes claimed",
                          is_zstd ? "zstd" : "LZ4", image.size));
  }
  return {{memory.get(), image.size}, memory};
}

} // namespace

Buffer unpack(const Image& image, const Buffer& file) {
  const Buffer payload = whole_payload(image, file);
  return image.part ? payload.part(
                          ByteView(payload.bytes)
                              .slice(image.part->first, image.part->second, "a concatenated entry")
                              .bytes())
                    : payload;
}

} // namespace ptxres
