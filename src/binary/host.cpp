#include "ptxres/binary/host.h"

#include "ptxres/binary/elf.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

DeviceCode read_sections(const Elf& elf, const Buffer& file) {
  constexpr std::uint32_t no_bits_type = 8;
  // A linked file also keeps its inputs from before the device link, whose figures are stale.
  const bool linked =
      !elf.is_relocatable && std::ranges::count(elf.sections, ".nv_fatbin", &ElfSection::name) != 0;
  const bool has_fatbin = std::ranges::any_of(elf.sections, [](const ElfSection& section) {
    return is_one_of(section.name, {".nv_fatbin", "__nv_relfatbin"});
  });
  DeviceCode code;
  for (const ElfSection& section : elf.sections) {
    const bool relocatable = section.name == "__nv_relfatbin";
    if (section.type == no_bits_type || section.size == 0) {
      continue;
    }
    if (section.name == ".llvm.offloading" || section.name.starts_with(".gnu.offload_lto_.decls")) {
      code.unread.push_back(formatted("the offloading section {} is not read", section.name));
    } else if (!has_fatbin && section.name.starts_with(".gnu.lto_.symtab") &&
               contains(elf.content(section).bytes(), "__cudaRegister")) {
      code.unread.emplace_back(
          "-flto hides its device code until the host link; give the linked file");
    } else if (section.name == ".nv_fatbin" || (relocatable && !linked)) {
      try {
        DeviceCode found =
            read_fatbins(elf.content(section),
                         relocatable ? Region::relocatable_fatbins : Region::fatbins, file);
        append_moving(code.fatbins, std::move(found.fatbins));
        append_moving(code.damage, std::move(found.damage));
      } catch (const Error& error) {
        code.damage.emplace_back(error.what());
      }
    }
  }
  return code;
}

} // namespace

DeviceCode read_host_elf(ByteView bytes, const Buffer& file) {
  try {
    const Elf elf = read_elf(bytes);
    return elf.sections.empty() ? read_fatbins(bytes, Region::unknown, file)
                                : read_sections(elf, file);
  } catch (const Error& error) {
    DeviceCode code = read_fatbins(bytes, Region::unknown, file);
    code.damage.emplace(code.damage.begin(), error.what());
    return code;
  }
}

} // namespace ptxres
