#pragma once

#include "ptxres/support/buffer.h"
#include "ptxres/support/byte_view.h"
#include "ptxres/target/arch.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

inline constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

inline constexpr std::string_view thin_archive_magic = "!<thin>\n";

enum class ImageKind : std::uint8_t { ptx, cubin, lto };
enum class Compression : std::uint8_t { none, lz4, zstd };

/// One entry of a fatbin. Its bytes are views into the file, still compressed.
struct Image {
  ImageKind kind = ImageKind::cubin;
  Arch arch;
  Compression compression = Compression::none;
  ByteView stored;
  /// The size that a compressed entry claims to inflate to.
  std::uint64_t size = 0;
  /// The ptxas options recorded for PTX.
  std::string_view options;
};

/// The images that one translation unit was compiled to.
struct Fatbin {
  /// The archive member that holds it, if any.
  std::string member;
  std::string_view source_name;
  ByteView whole;
  /// Whether it comes from separate compilation, before the device link.
  bool relocatable = false;
  std::vector<Image> images;
};

struct DeviceCode {
  std::vector<Fatbin> fatbins;
  /// Each damaged part, with its member and offset. What was readable is in `fatbins`.
  std::vector<std::string> damage;
};

/// Whether the bytes start as an ELF file, an archive or a fatbin.
bool is_binary(std::string_view head);

/// Finds the images in a cubin, fatbin, object, archive, library or executable, reading headers
/// only.
DeviceCode find_device_code(const Buffer& file);

/// The image's bytes. Throws if they are corrupt, or would pass the limits on decompressed size.
Buffer unpack(const Image& image, const Buffer& file);

} // namespace ptxres
