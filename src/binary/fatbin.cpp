#include "ptxres/binary/fatbin.h"

#include "ptxres/binary/elf.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/file.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::string_view archive_magic = "!<arch>\n";
constexpr std::uint64_t container_header_bytes = 16;
constexpr std::uint64_t least_entry_header_bytes = 48;

/// Kinds of entry that hold no code, or a kind of code that ptxres does not know, give nothing.
std::optional<Image> read_image(ByteView header, ByteView payload) {
  const std::uint64_t flags = header.u64(40);
  const auto flag = [&](std::uint64_t bit) { return (flags & bit) != 0; };
  Image image{.arch = {header.u32(28), flag(0x100000)   ? 'a'
                                       : flag(0x200000) ? 'f'
                                                        : '\0'},
              .stored = payload};
  switch (header.u16(0)) {
  case 1:
    image.kind = ImageKind::ptx;
    break;
  case 2:
    break;
  case 8:
    image.kind = ImageKind::lto;
    return image;
  default:
    if (!std::has_single_bit(header.u16(0))) {
      throw Error(formatted("the fatbin entry at offset {} is of no known kind", header.origin()));
    }
    return std::nullopt;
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

class Finder {
public:
  explicit Finder(const Buffer& file) : file_(&file) {}

  DeviceCode find() {
    const ByteView whole(file_->bytes);
    guarded([&] {
      if (whole.bytes().starts_with(thin_archive_magic)) {
        throw Error("a thin archive holds no code; name its members instead");
      }
      if (whole.bytes().starts_with(archive_magic)) {
        read_archive(whole);
      } else {
        read_member(whole);
      }
    });
    refuse_excess();
    return std::move(found_);
  }

private:
  template <typename Read> bool guarded(const Read& read) {
    constexpr std::size_t most_reported = 100;
    try {
      read();
      return true;
    } catch (const Error& error) {
      if (found_.damage.size() < most_reported) {
        found_.damage.push_back((member_.empty() ? "" : "member " + member_ + ": ") + error.what());
      }
      return false;
    }
  }

  /// Members that are each within the limits can still add up to hours of work.
  void refuse_excess() {
    std::uint64_t claimed = 0;
    for (const Fatbin& fatbin : found_.fatbins) {
      for (const Image& image : fatbin.images) {
        claimed += std::min(image.size, limits::decompressed_bytes); // A larger one fails alone.
      }
    }
    if (claimed > 2 * limits::decompressed_bytes &&
        claimed / limits::compression_ratio > file_->bytes.size()) {
      found_ = {.damage = {formatted("its {} bytes claim to inflate to {}; the limit is {} to 1",
                                     file_->bytes.size(), claimed, limits::compression_ratio)}};
    }
  }

  /// Returns the container's size. A truncated one still gives the entries that are whole.
  std::uint64_t read_container(ByteView rest, bool relocatable) {
    const ByteView header = rest.slice(0, container_header_bytes, "a fatbin header");
    if (header.u16(4) != 1 || header.u16(6) < container_header_bytes) {
      throw Error(formatted("the fatbin header at offset {} is corrupt", rest.origin()));
    }
    const std::uint64_t size = saturating_add(header.u16(6), header.u64(8));
    const ByteView whole = rest.slice(0, std::min(size, rest.size()), "a fatbin");
    found_.fatbins.push_back({.member = member_, .whole = whole, .relocatable = relocatable});
    Fatbin& fatbin = found_.fatbins.back();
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
      guarded([&] {
        if (const std::optional<Image> image = read_image(entry, payload)) {
          fatbin.images.push_back(*image);
          fatbin.source_name = entry.from(entry.u32(32)).bytes().substr(0, entry.u32(36));
        }
      });
      at += header_bytes + payload.size();
    }
    release_pages(file_->part(whole.bytes()));
    return size;
  }

  /// Containers lie back to back, with zeros between them at most. After damage, or where the
  /// `region` is not known to be containers, the next is found by its magic number.
  void read_containers(ByteView region, bool relocatable, bool searching) {
    constexpr std::string_view signature("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
    const std::string_view bytes = region.bytes();
    for (std::uint64_t at = 0; at < bytes.size();) {
      at = searching ? bytes.find(signature, at) : bytes.find_first_not_of('\0', at);
      if (at == std::string_view::npos) {
        return;
      }
      const std::size_t known = found_.fatbins.size();
      const bool whole = guarded([&] {
        if (!bytes.substr(at).starts_with(fatbin_magic)) {
          throw Error(formatted("no fatbin header at offset {}", region.origin() + at));
        }
        at += read_container(region.from(at), relocatable);
      });
      if (!whole) {
        const bool progressed =
            found_.fatbins.size() > known && !found_.fatbins.back().images.empty();
        at = progressed ? found_.fatbins.back().images.back().stored.origin() - region.origin()
                        : at + 1;
        searching = true;
      }
    }
  }

  void read_host(ByteView file) {
    Elf elf;
    if (!guarded([&] { elf = read_elf(file); }) || elf.sections.empty()) {
      read_containers(file, false, true);
      return;
    }
    // A linked file also keeps its inputs from before the device link, whose figures are stale.
    const bool linked = !elf.is_relocatable &&
                        std::ranges::count(elf.sections, ".nv_fatbin", &ElfSection::name) != 0;
    constexpr std::uint32_t no_bits_type = 8;
    for (const ElfSection& section : elf.sections) {
      const bool relocatable = section.name == "__nv_relfatbin";
      if (section.type != no_bits_type &&
          (section.name == ".nv_fatbin" || (relocatable && !linked))) {
        guarded([&] { read_containers(elf.content(section), relocatable, false); });
      }
    }
  }

  void read_member(ByteView file) {
    if (is_cubin(file.bytes())) {
      found_.fatbins.push_back({.member = member_, .whole = file, .images = {{.stored = file}}});
    } else if (file.bytes().starts_with(fatbin_magic)) {
      read_containers(file, false, false);
    } else if (file.bytes().starts_with(elf_magic)) {
      read_host(file);
    }
  }

  void read_archive(ByteView archive) {
    constexpr std::uint64_t header_bytes = 60;
    constexpr std::size_t longest_name = 4096;
    ByteView long_names;
    for (std::uint64_t at = archive_magic.size(); at < archive.size();) {
      member_.clear();
      const std::string_view header =
          archive.slice(at, header_bytes, "an archive member's header").bytes();
      const std::optional<std::uint64_t> size = parse_number(trim(header.substr(48, 10)));
      if (!size || !header.ends_with("`\n")) {
        throw Error(formatted("the archive member's header at offset {} is corrupt", at));
      }
      std::string_view name = trim(header.substr(0, 16));
      const bool is_name_table = name == "//";
      if (const std::optional<std::uint64_t> index =
              name.starts_with('/') ? parse_number(name.substr(1)) : std::nullopt) {
        name = before(long_names.from(*index).bytes().substr(0, longest_name), "\n");
      }
      member_ = name.ends_with('/') ? name.substr(0, name.size() - 1) : name;
      ByteView content = archive.from(at + header_bytes);
      const bool whole =
          guarded([&] { content = archive.slice(at + header_bytes, *size, "its content"); });
      if (is_name_table) {
        long_names = content;
      } else if (whole) {
        read_member(content);
      } else {
        read_containers(content, false, true);
      }
      at += header_bytes + round_up(*size, 2);
    }
  }

  const Buffer* file_;
  std::string member_;
  DeviceCode found_;
};

} // namespace

bool is_binary(std::string_view head) {
  return starts_with_any(head, {elf_magic, fatbin_magic, archive_magic, thin_archive_magic});
}

DeviceCode find_device_code(const Buffer& file) { return Finder(file).find(); }

} // namespace ptxres
