#include "ptxres/binary/fatbin.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/sequence.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::uint64_t container_header_bytes = 16;
constexpr std::uint64_t least_entry_header_bytes = 48;
constexpr std::string_view container_signature("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
constexpr std::uint16_t concatenated_kind = 0x100;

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

bool has_flag(ByteView header, std::uint64_t bit) { return (header.u64(40) & bit) != 0; }

/// Only what the header says of the image itself.
Image described_by(ByteView header) {
  Image image{.kind = kind_of(header)};
  if (image.kind != ImageKind::unknown && header.u32(28) != 0) {
    image.arch = {header.u32(28), has_flag(header, 0x100000)   ? 'a'
                                  : has_flag(header, 0x200000) ? 'f'
                                                               : '\0'};
  }
  if (image.kind == ImageKind::ptx && header.u16(26) != 0) {
    image.isa = {header.u16(26), header.u16(24)};
  }
  return image;
}

Image with_payload(Image image, ByteView header, ByteView payload) {
  image.stored = payload;
  if ((image.kind == ImageKind::ptx || image.kind == ImageKind::cubin) &&
      has_flag(header, 0x2000 | 0x8000)) {
    image.compression = has_flag(header, 0x8000) ? Compression::zstd : Compression::lz4;
    image.stored = payload.slice(0, header.u32(16), "the compressed data");
    image.size = header.u64(56);
  }
  return image;
}

/// An entry from `--concat` has a table of headers, whose images share its payload.
std::vector<Image> read_images(ByteView header, ByteView payload) {
  constexpr std::uint64_t table_offset = 72;
  if (header.u16(0) != concatenated_kind || header.size() <= table_offset || header.u32(64) == 0) {
    Image image = with_payload(described_by(header), header, payload);
    if (const std::uint64_t at = header.u32(20); at != 0 && image.kind == ImageKind::ptx) {
      image.options = header.from(header.u32(at)).bytes().substr(0, header.u32(at + 4));
    }
    return {image};
  }
  constexpr std::uint64_t row_bytes = 64;
  const ByteView table =
      header.slice(table_offset, header.u32(64) * row_bytes, "the table of concatenated entries");
  std::vector<Image> images;
  for (std::uint64_t at = 0; at < table.size(); at += row_bytes) {
    const ByteView row = table.from(at);
    images.push_back(with_payload(described_by(row), header, payload));
    images.back().part = {row.u32(4), row.u64(8)};
  }
  return images;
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
      append_moving(fatbin.images, read_images(entry, payload));
    } catch (const Error& error) {
      note_damage(code, error);
    }
    at += header_bytes + payload.size();
  }
  return size;
}

} // namespace

void append(DeviceCode& code, DeviceCode more) {
  append_moving(code.fatbins, std::move(more.fatbins));
  append_moving(code.kept_objects, std::move(more.kept_objects));
  append_moving(code.unread, std::move(more.unread));
  for (const std::string& damage : more.damage) {
    note_damage(code, Error(damage));
  }
}

bool starts_as_fatbin(ByteView bytes) {
  constexpr std::uint16_t entry_version = 0x0101;
  constexpr std::uint64_t longest_header = 1U << 20U;
  const ByteView entry = bytes.from(container_header_bytes);
  return bytes.bytes().starts_with(container_signature) &&
         entry.size() >= least_entry_header_bytes && bytes.u64(8) >= least_entry_header_bytes &&
         std::has_single_bit(entry.u16(0)) && entry.u16(2) == entry_version &&
         entry.u32(4) >= least_entry_header_bytes && entry.u32(4) < longest_header;
}

DeviceCode read_one_fatbin(ByteView bytes) {
  DeviceCode code;
  try {
    add_container(code, bytes, false);
  } catch (const Error& error) {
    note_damage(code, error);
    for (Fatbin& fatbin : code.fatbins) { // Its size cannot be trusted.
      const ByteView last =
          fatbin.images.empty() ? bytes.slice(0, 1, "a fatbin") : fatbin.images.back().stored;
      fatbin.whole = bytes.slice(0, last.origin() + last.size() - bytes.origin(), "a fatbin");
    }
  }
  return code;
}

DeviceCode read_fatbins(ByteView bytes, bool relocatable, const Buffer& file) {
  DeviceCode code;
  bool searching = false;
  const auto next_from = [&](std::uint64_t at) {
    return searching ? bytes.bytes().find(container_signature, at)
                     : bytes.bytes().find_first_not_of('\0', at);
  };
  for (std::uint64_t at = next_from(0); at < bytes.size(); at = next_from(at)) {
    const std::size_t known = code.fatbins.size();
    try {
      at += add_container(code, bytes.from(at), relocatable);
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
