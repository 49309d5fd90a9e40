#pragma once

#include "ptxres/support/byte_view.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace ptxres {

inline constexpr std::string_view elf_magic = "\177ELF";

/// The type of a section that takes no bytes of its file.
inline constexpr std::uint32_t no_bits_section = 8;
inline constexpr std::uint32_t symbol_table_section = 2;
inline constexpr std::uint32_t dynamic_symbols_section = 11;

struct ElfSection {
  std::string_view name;
  std::uint32_t type = 0;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t align = 0;
};

struct ElfSymbol {
  /// In a host file, empty for a defined symbol that is not a function.
  std::string_view name;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  std::uint8_t other = 0;
  bool is_function = false;
  bool is_local = false;
  bool is_defined = false;
  /// The index of the section that holds it; 0 if none does.
  std::uint32_t section = 0;
};

struct ElfRelocation {
  std::uint64_t offset = 0;
  std::uint32_t type = 0;
  std::uint32_t symbol = 0;
  std::uint64_t addend = 0;
};

/// A little-endian ELF file of either class. Its names are views into the file.
struct Elf {
  ByteView file;
  bool is_64_bit = true;
  bool is_relocatable = false;
  /// Whether it is a program that loads at the addresses that it states.
  bool has_fixed_addresses = false;
  std::uint8_t abi_version = 0;
  std::uint32_t version = 0;
  std::uint32_t flags = 0;
  std::vector<ElfSection> sections;
  /// Where the later of its tables of sections and of segments ends.
  std::uint64_t tables_end = 0;

  [[nodiscard]] ByteView content(const ElfSection& section) const {
    return file.slice(section.offset, section.size, "a section");
  }
};

/// Whether the bytes start as an ELF file for NVIDIA's GPUs.
bool is_cubin(std::string_view bytes);

/// Throws, naming the offset, if the header or the section table is damaged.
Elf read_elf(ByteView file);
/// The first symbol table of that type, which may be `dynamic_symbols_section`.
std::vector<ElfSymbol> read_symbols(const Elf& elf, std::uint32_t type = symbol_table_section);
/// Nothing unless this is a section of relocations in a 64-bit file.
std::vector<ElfRelocation> read_relocations(const Elf& elf, const ElfSection& section);

} // namespace ptxres
