#pragma once

#include "ptxres/binary/elf.h"

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres::host {

using Address = std::uint64_t;

/// Every address of a program is below this, so that large tables can keep them in 32 bits.
inline constexpr Address address_limit = 0xF000'0000;

/// It holds a record for each fatbin, through which a unit registers its kernels.
inline constexpr std::string_view wrappers_section = ".nvFatBinSegment";

struct Range {
  Address begin = 0;
  Address end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool contains(Address address) const { return address >= begin && address < end; }
};

enum class RegionKind : std::uint8_t {
  code,
  constant,
  /// The linker's table of addresses, the GOT. Code reads a slot only by naming that slot.
  address_table,
  /// Written by the loader, and constant from then on.
  relocated,
  variable,
  /// Tables for the loader and the unwinder, and device code. Host code does not read them.
  other,
};

/// A section, as it lies in memory.
struct Region {
  Range range;
  RegionKind kind = RegionKind::other;
  std::string_view name;
  /// Empty for a section that starts as zeros. Its origin is the section's place in the file.
  ByteView content;

  /// Whether it is the linker's jump table, the PLT.
  [[nodiscard]] bool is_detours() const { return name.starts_with(".plt"); }
};

/// An address that a relocation puts in data. The target is 0 if it is not known.
struct Pointer {
  Address slot = 0;
  Address target = 0;
};

struct NamedFunction {
  Range range;
  std::string_view name;
};

/// A file as the loader would leave it. An object is laid out and relocated as if it were linked.
/// Each list is sorted by address.
struct Program {
  bool is_object = false;
  /// Whether a plain number in its code can be an address.
  bool has_fixed_addresses = false;
  /// Whether its data can hold addresses that are not in `pointers`.
  bool has_unlisted_pointers = false;
  std::vector<Region> regions;
  std::vector<Pointer> pointers;
  /// What other files can refer to.
  std::vector<Address> exports;
  /// With the imported ones, which are given addresses from `first_import` on.
  std::vector<NamedFunction> names;
  Address first_import = 0;
  /// Holds the sections that relocations changed.
  std::list<std::string> copies;

  [[nodiscard]] const Region* region_at(Address address) const;
  [[nodiscard]] bool is_in(RegionKind kind, Address address) const;
  /// From the address to the end of its region; none if the file holds no bytes there.
  [[nodiscard]] ByteView bytes_at(Address address) const;
  [[nodiscard]] std::optional<Address> pointer_at(Address slot) const;
  /// The name of the function that starts there, or nothing.
  [[nodiscard]] std::string_view name_at(Address address) const;
  /// The text that starts there, if that is in constant memory.
  [[nodiscard]] std::string_view string_at(Address address) const;
};

/// Throws if the file is damaged.
Program load_program(const Elf& elf);

} // namespace ptxres::host
