#include "ptxres/binary/elf.h"

#include "ptxres/support/limits.h"

#include <algorithm>

namespace ptxres {
namespace {

constexpr std::uint32_t relocations_with_addends = 4;
constexpr std::uint32_t relocations_without_addends = 9;
constexpr std::uint32_t extended_indices_section = 18;
constexpr std::uint16_t first_reserved_index = 0xFF00;
constexpr std::uint16_t extended_index = 0xFFFF;

/// The fields after a header's first two are as wide as the class.
ElfSection read_section(ByteView header, bool wide) {
  if (wide) {
    return {{},
            header.u32(4),
            header.u64(8),
            header.u64(16),
            header.u64(24),
            header.u64(32),
            header.u32(40),
            header.u32(44),
            header.u64(48)};
  }
  return {{},
          header.u32(4),
          header.u32(8),
          header.u32(12),
          header.u32(16),
          header.u32(20),
          header.u32(24),
          header.u32(28),
          header.u32(32)};
}

} // namespace

bool is_cubin(std::string_view bytes) {
  constexpr std::uint16_t cuda_machine = 190;
  return bytes.size() >= 20 && bytes.starts_with(elf_magic) &&
         ByteView(bytes).u16(18) == cuda_machine;
}

Elf read_elf(ByteView file) {
  const ByteView identity = file.slice(0, 16, "the ELF header");
  if (!identity.bytes().starts_with(elf_magic) || identity.u8(5) != 1) {
    throw Error(formatted("no little-endian ELF header at offset {}", file.origin()));
  }
  const bool wide = identity.u8(4) == 2;
  const ByteView header = file.slice(0, wide ? 64 : 52, "the ELF header");
  Elf elf{.file = file,
          .is_64_bit = wide,
          .is_relocatable = header.u16(16) == 1,
          .has_fixed_addresses = header.u16(16) == 2,
          .abi_version = header.u8(8),
          .version = header.u32(20),
          .flags = header.u32(wide ? 48 : 36)};
  const std::uint64_t table_offset = wide ? header.u64(40) : header.u32(32);
  if (table_offset == 0) {
    return elf;
  }
  const std::uint64_t step = wide ? 64 : 40;
  std::uint64_t count = header.u16(wide ? 60 : 48);
  std::uint64_t names_index = header.u16(wide ? 62 : 50);
  // Counts that do not fit the header are kept in section 0.
  const ElfSection first = read_section(file.slice(table_offset, step, "the section table"), wide);
  count = count == 0 ? std::min(first.size, file.size()) : count;
  names_index = names_index == extended_index ? first.link : names_index;

  const ByteView table = file.slice(table_offset, count * step, "the section table");
  const ByteView names = elf.content(
      read_section(table.slice(names_index * step, step, "the header of the section names"), wide));
  const std::uint64_t segment_bytes =
      std::uint64_t{header.u16(wide ? 54 : 42)} * header.u16(wide ? 56 : 44);
  elf.tables_end = std::max(table_offset + table.size(),
                            (wide ? header.u64(32) : header.u32(28)) + segment_bytes);
  elf.sections.reserve(count);
  for (std::uint64_t at = 0; at < table.size(); at += step) {
    elf.sections.push_back(read_section(table.from(at), wide));
    elf.sections.back().name = names.string(table.u32(at), limits::name_bytes);
  }
  return elf;
}

std::vector<ElfSymbol> read_symbols(const Elf& elf, std::uint32_t type) {
  const auto section = std::ranges::find(elf.sections, type, &ElfSection::type);
  if (section == elf.sections.end()) {
    return {};
  }
  if (section->link >= elf.sections.size()) {
    throw Error(formatted("the symbol table at offset {} has no names",
                          elf.file.origin() + section->offset));
  }
  const ByteView table = elf.content(*section);
  const ByteView names = elf.content(elf.sections[section->link]);
  const auto extended =
      std::ranges::find(elf.sections, extended_indices_section, &ElfSection::type);
  const bool wide = elf.is_64_bit;
  const std::uint64_t step = wide ? 24 : 16;
  std::vector<ElfSymbol> symbols;
  for (std::uint64_t at = 0; at + step <= table.size(); at += step) {
    const ByteView entry = table.from(at);
    const unsigned info = entry.u8(wide ? 4 : 12);
    const bool is_function = (info & 0xFU) == 2;
    const std::uint16_t index = entry.u16(wide ? 6 : 14);
    std::uint32_t holder = index < first_reserved_index ? index : 0;
    if (index == extended_index && extended != elf.sections.end()) {
      holder = elf.content(*extended).u32(symbols.size() * 4);
    }
    const bool is_named =
        is_function || is_cubin(elf.file.bytes()) || (index == 0 && entry.u32(0) != 0);
    symbols.push_back({.name = is_named ? names.string(entry.u32(0), limits::name_bytes) : "",
                       .value = wide ? entry.u64(8) : entry.u32(4),
                       .size = wide ? entry.u64(16) : entry.u32(8),
                       .other = entry.u8(wide ? 5 : 13),
                       .is_function = is_function,
                       .is_local = info >> 4U == 0,
                       .is_defined = index != 0,
                       .section = holder});
  }
  return symbols;
}

std::vector<ElfRelocation> read_relocations(const Elf& elf, const ElfSection& section) {
  const bool has_addends = section.type == relocations_with_addends;
  if (!elf.is_64_bit || (!has_addends && section.type != relocations_without_addends)) {
    return {};
  }
  const ByteView table = elf.content(section);
  const std::uint64_t step = has_addends ? 24 : 16;
  std::vector<ElfRelocation> relocations;
  relocations.reserve(table.size() / step);
  for (std::uint64_t at = 0; at + step <= table.size(); at += step) {
    relocations.push_back({.offset = table.u64(at),
                           .type = table.u32(at + 8),
                           .symbol = table.u32(at + 12),
                           .addend = has_addends ? table.u64(at + 16) : 0});
  }
  return relocations;
}

} // namespace ptxres
