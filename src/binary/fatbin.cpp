#include "ptxres/binary/fatbin.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/platform/file.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::uint64_t container_header_bytes = 16;
constexpr std::uint64_t least_entry_header_bytes = 48;

ImageKind kind_of(ByteView header) {
  switch (header.u16(0)) {
  case 0x01:
    return ImageKind::ptx;
  case 0x02:
    return ImageKind::cubin;
  case 0x08:
    return ImageKind::lto;
  case 0x80:
    return ImageKind::tile_ir;
  default:
    if (!std::has_single_bit(header.u16(0))) {
      throw Error(formatted("the fatbin entry at offset {} is of no known kind", header.origin()));
    }
    return ImageKind::unknown;
  }
}

Image read_image(ByteView header, ByteView payload) {
  const std::uint64_t flags = header.u64(40);
  const auto flag = [&](std::uint64_t bit) { return (flags & bit) != 0; };
  Image image{.kind = kind_of(header), .stored = payload};
  if (image.kind != ImageKind::unknown && header.u32(28) != 0) {
    image.arch = {header.u32(28), flag(0x100000) ? 'a' : flag(0x200000) ? 'f' : '\0'};
  }
  if (image.kind != ImageKind::ptx && image.kind != ImageKind::cubin) {
    return image;
  }
  if (flag(0x2000) || flag(0x8000)) {
    image.compression = flag(0x8000) ? Compression::zstd : Compression::lz4;
    image.stored = payload.slice(0, header.u32(16), "the compressed data");
    image.size = header.u64(56);
  }
  if (const std::uint64_t at = header.u32(20); at != 0 && image.kind == ImageKind::ptx) {
    image.options = header.from(header.u32(at)).bytes().substr(0, header.u32(at + 4));
  }
  return image;
}

void note_damage(DeviceCode& code, const Error& error) {
  constexpr std::size_t most_reported = 100;
  if (code.damage.size() < most_reported) {
    code.damage.emplace_back(error.what());
  }
}

/// Adds the container that starts `rest`, and returns its size. One that is cut short throws, but
/// still gives the entries that are whole.
std::uint64_t add_container(DeviceCode& code, ByteView rest, bool relocatable) {
  if (!rest.bytes().starts_with(fatbin_magic)) {
    throw Error(formatted("no fatbin header at offset {}", rest.origin()));
  }
  const ByteView header = rest.slice(0, container_header_bytes, "a fatbin header");
  if (header.u16(4) != 1 || header.u16(6) < container_header_bytes) {
    throw Error(formatted("the fatbin header at offset {} is corrupt", rest.origin()));
  }
  const std::uint64_t size = saturating_add(header.u16(6), header.u64(8));
  const ByteView whole = rest.slice(0, std::min(size, rest.size()), "a fatbin");
  Fatbin& fatbin = code.fatbins.emplace_back(Fatbin{.whole = whole, .relocatable = relocatable});
  for (std::uint64_t at = header.u16(6); at < size;) {
    const std::uint64_t header_bytes =
        whole.slice(at, least_entry_header_bytes, "a fatbin entry").u32(4);
    if (header_bytes < least_entry_header_bytes) {
      throw Error(formatted("the fatbin entry at offset {} has a header of {} bytes",
                            whole.origin() + at, header_bytes));
    }
    const ByteView entry = whole.slice(at, header_bytes, "a fatbin entry");
    const ByteView payload =
        whole.slice(at + header_bytes, entry.u64(8), "the data of a fatbin entry");
    try {
      fatbin.images.push_back(read_image(entry, payload));
    } catch (const Error& error) {
      note_damage(code, error);
    }
    at += header_bytes + payload.size();
  }
  return size;
}

} // namespace

DeviceCode read_fatbins(ByteView bytes, Region region, const Buffer& file) {
  constexpr std::string_view signature("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
  DeviceCode code;
  bool searching = region == Region::unknown;
  const auto next_from = [&](std::uint64_t at) {
    return searching ? bytes.bytes().find(signature, at)
                     : bytes.bytes().find_first_not_of('\0', at);
  };
  for (std::uint64_t at = next_from(0); at < bytes.size(); at = next_from(at)) {
    const std::size_t known = code.fatbins.size();
    try {
      at += add_container(code, bytes.from(at), region == Region::relocatable_fatbins);
      release_pages(file.part(code.fatbins.back().whole.bytes()));
    } catch (const Error& error) {
      note_damage(code, error);
      const bool progressed = code.fatbins.size() > known && !code.fatbins.back().images.empty();
      at = progressed ? code.fatbins.back().images.back().stored.origin() - bytes.origin() : at + 1;
      searching = true;
    }
  }
  return code;
}

} // namespace ptxres
