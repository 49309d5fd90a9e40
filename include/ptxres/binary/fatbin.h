#pragma once

#include "ptxres/support/buffer.h"
#include "ptxres/support/byte_view.h"
#include "ptxres/target/arch.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

inline constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

enum class ImageKind : std::uint8_t { ptx, cubin, lto, tile_ir, unknown };
enum class Compression : std::uint8_t { none, lz4, zstd };

/// One entry of a fatbin. Its bytes are views into the file, still compressed.
struct Image {
  ImageKind kind = ImageKind::cubin;
  /// Nothing for a bare cubin, whose own header tells, and for an entry of an unknown kind.
  std::optional<Arch> arch;
  Compression compression = Compression::none;
  ByteView stored;
  /// The size that a compressed entry claims to inflate to.
  std::uint64_t size = 0;
  /// The ptxas options recorded for PTX.
  std::string_view options;
  /// Its own offset and length, where several images inflate from one stream.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> part;
  /// For PTX, the ISA version that its header gives.
  std::optional<Version> isa;
};

/// The images that one translation unit was compiled to.
struct Fatbin {
  ByteView whole;
  /// Whether it comes from separate compilation, before the device link.
  bool relocatable = false;
  std::vector<Image> images;
  /// Whether a search found it among a program's data, where it may be only a piece that the
  /// program completes at run time.
  bool is_loose = false;
  /// Whether a linked file keeps it from before the device link. Its figures are stale, but a
  /// driver links it for a GPU that the linked code does not serve.
  bool is_kept_object = false;
};

struct DeviceCode {
  std::vector<Fatbin> fatbins;
  /// Each damaged part, with its offset. What was readable is in `fatbins`.
  std::vector<std::string> damage;
  /// Each part that holds device code in a form that is not read.
  std::vector<std::string> unread;
  /// The fatbins that are `is_kept_object`.
  std::vector<Fatbin> kept_objects;
};

void append(DeviceCode& code, DeviceCode more);

/// Whether a container's header, and then an entry's, start these bytes.
bool starts_as_fatbin(ByteView bytes);
/// The container that starts `bytes`, reading headers only.
DeviceCode read_one_fatbin(ByteView bytes);
/// Containers back to back, with zeros between them at most. `bytes` is a part of `file`.
DeviceCode read_fatbins(ByteView bytes, bool relocatable, const Buffer& file);

/// The image's bytes. Throws if they are corrupt, or would pass the limits on decompressed size.
Buffer unpack(const Image& image, const Buffer& file);

} // namespace ptxres
