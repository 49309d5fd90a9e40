#include "ptxres/binary/coff.h"

#include "ptxres/support/text.h"

namespace ptxres {
namespace {

constexpr std::uint64_t file_header_bytes = 20;
constexpr std::uint64_t section_bytes = 40;
constexpr std::uint64_t pe_pointer = 0x3C;
constexpr std::string_view pe_magic("PE\0\0", 4);
/// Starts the headers that are not COFF's own: version 0 is an import, 1 is opaque and 2 is big.
constexpr std::string_view other_magic("\0\0\xFF\xFF", 4);

bool is_known_machine(std::uint16_t machine) {
  return machine == 0x8664 || machine == 0xAA64 || machine == 0x14C;
}

} // namespace

bool is_coff(std::string_view head) {
  const ByteView bytes(head);
  if (head.starts_with("MZ")) {
    return head.size() >= pe_pointer + 4 &&
           bytes.from(bytes.u32(pe_pointer)).bytes().starts_with(pe_magic);
  }
  if (head.starts_with(other_magic)) {
    return head.size() >= file_header_bytes && is_known_machine(bytes.u16(6));
  }
  // An object has no magic, so the start of its first section's name must be plausible too.
  return head.size() > file_header_bytes && is_known_machine(bytes.u16(0)) && bytes.u16(2) != 0 &&
         bytes.u16(16) == 0 &&
         (is_word(head[file_header_bytes]) || head[file_header_bytes] == '.' ||
          head[file_header_bytes] == '/');
}

Coff read_coff(ByteView file) {
  Coff coff{.is_linked = file.bytes().starts_with("MZ")};
  ByteView table;
  if (!file.bytes().starts_with(other_magic)) {
    const ByteView header = file.from(coff.is_linked ? file.u32(pe_pointer) + pe_magic.size() : 0);
    table = header.slice(file_header_bytes + header.u16(16), header.u16(2) * section_bytes,
                         "the section table");
  } else if (const std::uint16_t version = file.u16(4); version != 0) {
    constexpr std::string_view big_object_id = "\xC7\xA1\xBA\xD1";
    constexpr std::uint64_t big_header_bytes = 56;
    coff.is_opaque = !file.from(12).bytes().starts_with(big_object_id);
    table = coff.is_opaque
                ? table
                : file.slice(big_header_bytes, file.u32(44) * section_bytes, "the section table");
  }
  for (std::uint64_t at = 0; at < table.size(); at += section_bytes) {
    const ByteView row = table.from(at);
    if (row.u32(20) != 0) {
      coff.sections.push_back(
          {before(row.bytes().substr(0, 8), {"\0", 1}), row.u32(20), row.u32(16)});
    }
  }
  return coff;
}

} // namespace ptxres
