#include "ptxres/binary/search.h"

#include "ptxres/binary/elf.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/chunk.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::string_view ptx_signature = ".version";

/// The first offset, from `at` up to `end`, that has the first and fourth bytes of a signature.
std::size_t next_suspect(std::string_view bytes, std::size_t at, std::size_t end) {
  constexpr std::size_t gap = 3;
  for (; at < end && at + gap + chunks::chunk_bytes <= bytes.size(); at += chunks::chunk_bytes) {
    const chunks::Chunk first = chunks::load(&bytes[at]);
    const chunks::Chunk fourth = chunks::load(&bytes[at + gap]);
    const auto starts = [&](std::string_view signature) {
      return (first == static_cast<unsigned char>(signature[0])) &
             (fourth == static_cast<unsigned char>(signature[gap]));
    };
    if (const auto hits =
            chunks::bits_of(starts(fatbin_magic) | starts(elf_magic) | starts(ptx_signature));
        hits != 0) {
      return at + static_cast<std::size_t>(std::countr_zero(hits));
    }
  }
  return at;
}

DeviceCode alone(Image image) { return {.fatbins = {{.whole = image.stored, .images = {image}}}}; }

/// Nothing unless its tables can be read. They also tell its length.
DeviceCode cubin_at(ByteView rest) {
  try {
    const Elf elf = read_elf(rest);
    std::uint64_t size = elf.tables_end;
    for (const ElfSection& section : elf.sections) {
      // Sections of shared and local memory have a size, but no bytes.
      if (!contains_any(section.name, {".shared", ".local"}) &&
          !section.name.ends_with(".nv.global") && section.type != no_bits_section) {
        size = std::max(size, saturating_add(section.offset, section.size));
      }
    }
    return elf.sections.empty()
               ? DeviceCode()
               : alone({.stored = rest.slice(0, std::min(size, rest.size()), "a cubin")});
  } catch (const Error&) {
    return {};
  }
}

/// The text that starts `rest`, if it has a module's header.
ByteView ptx_at(ByteView rest) {
  constexpr std::size_t header_bytes = 8192;
  const std::string_view header = before(rest.bytes().substr(0, header_bytes), {"\0", 1});
  std::string_view version = trim(header.substr(ptx_signature.size()));
  if (!consume_number(version) || !version.starts_with('.') || !contains(header, ".target")) {
    return {};
  }
  // A string need not end with a NUL, so any control character ends it.
  const auto* const end = std::ranges::find_if(
      rest.bytes(), [](char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); });
  return rest.slice(0, static_cast<std::size_t>(end - rest.bytes().begin()), "a string");
}

/// Without the other strings that can follow its last function, as in a Rust program.
std::size_t length_of_module(std::string_view text) {
  std::string_view tail = text.substr(std::min(text.rfind("\n}"), text.size()));
  if (contains(tail, ".entry")) {
    return text.size();
  }
  for (; !tail.empty(); tail = after(tail, "\n")) {
    if (const std::string_view line = trim(before(tail, "\n"));
        !is_one_of(line, {"", "{", "}"}) && !starts_with_any(line, {".", "//", "$"})) {
      break;
    }
  }
  return text.size() - tail.size();
}

/// Adds what starts `rest`, and returns how many bytes that accounts for.
std::uint64_t add_code_at(DeviceCode& code, ByteView rest) {
  DeviceCode found;
  std::uint64_t size = 1;
  if (starts_as_fatbin(rest)) {
    found = read_one_fatbin(rest);
  } else if (is_cubin(rest.bytes())) {
    found = cubin_at(rest);
  } else if (rest.bytes().starts_with(ptx_signature)) {
    const ByteView text = ptx_at(rest);
    // Modules can follow each other with nothing between them.
    size = std::max<std::uint64_t>(std::min(text.bytes().find("\n.version "), text.size()), 1);
    if (const std::string_view module = text.bytes().substr(0, size); contains(module, ".entry")) {
      found = alone(
          {.kind = ImageKind::ptx, .stored = text.slice(0, length_of_module(module), "a string")});
    }
  }
  for (Fatbin& fatbin : found.fatbins) {
    fatbin.is_loose = true;
    size = std::max(size, fatbin.whole.size());
  }
  append(code, std::move(found));
  return size;
}

} // namespace

DeviceCode search_device_code(ByteView bytes, const Buffer& file) {
  constexpr std::size_t window = 8 * limits::mebibyte;
  DeviceCode code;
  for (std::size_t at = 0; at < bytes.size();) {
    const Buffer pages = file.part(bytes.bytes().substr(at, window));
    const std::size_t end = at + pages.bytes.size();
    while ((at = next_suspect(bytes.bytes(), at, end)) < end) {
      at += add_code_at(code, bytes.from(at));
    }
    release_pages(pages);
  }
  return code;
}

DeviceCode read_cubins(ByteView bytes, const Buffer& file) {
  DeviceCode code = alone({.stored = bytes});
  if (const DeviceCode first = cubin_at(bytes); !first.fatbins.empty()) {
    append(code, search_device_code(bytes.from(first.fatbins.front().whole.size()), file));
  }
  return code;
}

} // namespace ptxres
