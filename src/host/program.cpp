#include "ptxres/host/program.h"

#include "ptxres/host/machine.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::host {
namespace {

constexpr std::uint64_t writable_flag = 0x1;
constexpr std::uint64_t allocated_flag = 0x2;
constexpr std::uint64_t executable_flag = 0x4;
constexpr std::uint64_t thread_local_flag = 0x400;
constexpr std::uint32_t program_bits_section = 1;
constexpr std::uint32_t packed_relocations_section = 19;
/// Where an object is laid out: far from the round numbers that code uses as sizes.
constexpr Address object_start = 0x2357'1000;

bool is_loaded(const ElfSection& section) {
  return (section.flags & allocated_flag) != 0 && section.size != 0 &&
         ((section.flags & thread_local_flag) == 0 || section.type != no_bits_section);
}

RegionKind kind_of(const ElfSection& section) {
  if ((section.flags & executable_flag) != 0) {
    return RegionKind::code;
  }
  if (is_one_of(section.name, {".got", ".got.plt"})) {
    return RegionKind::address_table;
  }
  if (is_one_of(section.name,
                {".nv_fatbin", "__nv_relfatbin", ".eh_frame", ".eh_frame_hdr", ".dynamic"})) {
    return RegionKind::other;
  }
  if ((section.flags & writable_flag) != 0 || section.name == wrappers_section) {
    return section.name.starts_with(".data.rel.ro") ? RegionKind::relocated : RegionKind::variable;
  }
  return section.type == program_bits_section ? RegionKind::constant : RegionKind::other;
}

class Loader {
public:
  explicit Loader(const Elf& elf) : elf_(elf), starts_(elf.sections.size()) {}

  Program load() {
    program_.is_object = elf_.is_relocatable;
    program_.has_fixed_addresses = elf_.has_fixed_addresses;
    program_.has_unlisted_pointers =
        elf_.has_fixed_addresses ||
        std::ranges::count(elf_.sections, packed_relocations_section, &ElfSection::type) != 0;
    symbols_ =
        read_symbols(elf_, elf_.is_relocatable ? symbol_table_section : dynamic_symbols_section);
    place_sections();
    name_functions();
    std::uint64_t relocation_bytes = 0;
    for (const ElfSection& section : elf_.sections) {
      const bool applies = elf_.is_relocatable
                               ? section.info < starts_.size() && starts_[section.info] != 0
                               : is_loaded(section);
      const std::vector<ElfRelocation> relocations =
          applies ? read_relocations(elf_, section) : std::vector<ElfRelocation>();
      if (relocations.empty()) {
        continue;
      }
      count_bytes(relocation_bytes, section.size);
      if (elf_.is_relocatable) {
        link_section(section.info, relocations);
      } else {
        note_pointers(relocations);
      }
    }
    std::ranges::sort(program_.pointers, {}, &Pointer::slot);
    return std::move(program_);
  }

private:
  /// Sections that shared their bytes would multiply the work.
  void count_bytes(std::uint64_t& total, std::uint64_t more) const {
    total = checked_add(total, more);
    if (total > elf_.file.size()) {
      throw Error("sections overlap in the file");
    }
  }

  void add_region(const Region& region) {
    if (region.range.begin >= region.range.end || region.range.end > address_limit) {
      throw Error("a section lies too high in memory");
    }
    program_.regions.push_back(region);
    end_ = std::max(end_, region.range.end);
  }

  void place_sections() {
    end_ = elf_.is_relocatable ? object_start : 0;
    std::uint64_t stored_bytes = 0;
    for (std::size_t i = 0; i < elf_.sections.size(); ++i) {
      const ElfSection& section = elf_.sections[i];
      if (is_loaded(section)) {
        // The gap keeps the end of one section from being the start of the next.
        starts_[i] = elf_.is_relocatable ? round_up(end_ + 1, 64) : section.address;
        const ByteView content =
            section.type == no_bits_section ? ByteView() : elf_.content(section);
        count_bytes(stored_bytes, content.size());
        add_region(
            {{starts_[i], starts_[i] + section.size}, kind_of(section), section.name, content});
      }
    }
    if (elf_.is_relocatable) {
      table_ = round_up(end_ + 1, 64);
      add_region(
          {{table_, table_ + (8 * symbols_.size()) + 8}, RegionKind::address_table, ".got", {}});
    }
    program_.first_import = round_up(end_ + 1, 64);
    std::ranges::sort(program_.regions, {},
                      [](const Region& region) { return region.range.begin; });
    const auto overlaps = [](const Region& low, const Region& high) {
      return low.range.end > high.range.begin;
    };
    if (std::ranges::adjacent_find(program_.regions, overlaps) != program_.regions.end()) {
      throw Error("sections overlap in memory");
    }
  }

  [[nodiscard]] Address address_of_symbol(std::size_t index) const {
    if (index >= symbols_.size()) {
      throw Error("a relocation names no symbol");
    }
    const ElfSymbol& symbol = symbols_[index];
    if (symbol.section == 0 || symbol.section >= starts_.size()) {
      return program_.first_import + (8 * index);
    }
    return symbol.value + (elf_.is_relocatable ? starts_[symbol.section] : 0);
  }

  void name_functions() {
    const auto add_name = [&](const ElfSymbol& symbol, Address address) {
      if (!symbol.name.empty()) {
        program_.names.push_back({{address, saturating_add(address, symbol.size)}, symbol.name});
      }
    };
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      add_name(symbols_[i], address_of_symbol(i));
      if (symbols_[i].is_defined && !symbols_[i].is_local) {
        program_.exports.push_back(address_of_symbol(i));
      }
      if (elf_.is_relocatable) {
        program_.pointers.push_back({table_ + (8 * i), address_of_symbol(i)});
      }
    }
    if (!elf_.is_relocatable) {
      for (const ElfSymbol& symbol : read_symbols(elf_)) {
        if (symbol.is_defined) {
          add_name(symbol, symbol.value);
        }
      }
    }
    std::ranges::sort(program_.exports);
    std::ranges::stable_sort(program_.names, {},
                             [](const NamedFunction& named) { return named.range.begin; });
  }

  /// The loader's relocations.
  void note_pointers(const std::vector<ElfRelocation>& relocations) {
    for (const ElfRelocation& relocation : relocations) {
      const RelocationRule rule = relocation_rule(relocation.type);
      Address target = 0;
      if (rule.base == RelocationRule::Base::load_address) {
        target = relocation.addend;
      } else if (rule.base == RelocationRule::Base::symbol && rule.size == 8 && !rule.is_relative) {
        target = address_of_symbol(relocation.symbol) + relocation.addend;
      }
      if (program_.is_in(RegionKind::code, relocation.offset)) {
        throw Error("the loader changes the code");
      }
      program_.pointers.push_back({relocation.offset, target});
    }
  }

  /// The linker's relocations, which are applied to a copy of the section.
  void link_section(std::size_t index, const std::vector<ElfRelocation>& relocations) {
    Region& region = *std::ranges::lower_bound(program_.regions, starts_[index], {},
                                               [](const Region& each) { return each.range.begin; });
    count_bytes(copied_bytes_, region.content.size());
    std::string& bytes = program_.copies.emplace_back(region.content.bytes());
    region.content = ByteView(bytes, region.content.origin());
    for (const ElfRelocation& relocation : relocations) {
      const RelocationRule rule = relocation_rule(relocation.type);
      if (relocation.offset > bytes.size() || rule.size > bytes.size() - relocation.offset) {
        throw Error("a relocation lies outside its section");
      }
      const Address place = region.range.begin + relocation.offset;
      const Address symbol = address_of_symbol(relocation.symbol);
      const bool is_indirect = rule.base == RelocationRule::Base::table_slot;
      const Address target =
          (is_indirect ? table_ + (8 * Address{relocation.symbol}) : symbol) + relocation.addend;
      const std::uint64_t field = target - (rule.is_relative ? place : 0);
      std::memcpy(bytes.data() + relocation.offset, &field, rule.size);
      if (rule.is_relative) {
        continue;
      }
      if (region.kind == RegionKind::code && rule.size != 0) {
        program_.has_fixed_addresses = true;
      } else if (region.kind != RegionKind::other) {
        // An unknown type counts as a pointer too, so that what it names escapes.
        program_.pointers.push_back({place, target});
      }
    }
  }

  const Elf& elf_;
  Program program_;
  /// Those that relocations name.
  std::vector<ElfSymbol> symbols_;
  /// Each section's address; 0 if it is not loaded.
  std::vector<Address> starts_;
  Address end_ = 0;
  /// The table that an object is given, with a slot for each symbol.
  Address table_ = 0;
  std::uint64_t copied_bytes_ = 0;
};

} // namespace

const Region* Program::region_at(Address address) const {
  const auto next = std::ranges::upper_bound(regions, address, {},
                                             [](const Region& region) { return region.range.end; });
  return next != regions.end() && next->range.contains(address) ? &*next : nullptr;
}

bool Program::is_in(RegionKind kind, Address address) const {
  const Region* region = region_at(address);
  return region != nullptr && region->kind == kind;
}

ByteView Program::bytes_at(Address address) const {
  const Region* region = region_at(address);
  return region == nullptr ? ByteView() : region->content.from(address - region->range.begin);
}

std::optional<Address> Program::pointer_at(Address slot) const {
  const auto found = std::ranges::lower_bound(pointers, slot, {}, &Pointer::slot);
  if (found != pointers.end() && found->slot == slot) {
    return found->target;
  }
  const ByteView bytes = bytes_at(slot);
  if (has_unlisted_pointers && bytes.size() >= 8 && region_at(bytes.u64(0)) != nullptr) {
    return bytes.u64(0);
  }
  return std::nullopt;
}

std::string_view Program::name_at(Address address) const {
  const auto found = std::ranges::lower_bound(
      names, address, {}, [](const NamedFunction& named) { return named.range.begin; });
  return found != names.end() && found->range.begin == address ? found->name : "";
}

std::string_view Program::string_at(Address address) const {
  if (!is_in(RegionKind::constant, address)) {
    return {};
  }
  const std::string_view rest = bytes_at(address).bytes().substr(0, limits::name_bytes + 1);
  const std::size_t end = rest.find('\0');
  return end == std::string_view::npos ? "" : rest.substr(0, end);
}

Program load_program(const Elf& elf) { return Loader(elf).load(); }

} // namespace ptxres::host
