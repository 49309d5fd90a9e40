#include "ptxres/binary/host.h"

#include "ptxres/binary/coff.h"
#include "ptxres/binary/elf.h"
#include "ptxres/binary/search.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

enum class Content : std::uint8_t { fatbins, relocatable_fatbins, offloading, ignored };

/// A section whose name says what it holds.
struct KnownPart {
  Content content;
  std::uint64_t offset;
  std::uint64_t size;
};

struct Plan {
  std::vector<KnownPart> parts;
  bool is_linked = false;
  std::vector<std::string> unread;
};

bool has(const Plan& plan, Content content) {
  return std::ranges::count(plan.parts, content, &KnownPart::content) != 0;
}

std::string hidden_by(std::string_view flag) {
  return formatted("{} hides its device code until the host link; give the linked file", flag);
}

Plan plan_elf(ByteView bytes) {
  const Elf elf = read_elf(bytes);
  Plan plan{.is_linked = !elf.is_relocatable};
  bool registers_kernels = false;
  for (const ElfSection& section : elf.sections) {
    const auto add = [&](Content content) {
      plan.parts.push_back({content, section.offset, section.size});
    };
    if (section.type == no_bits_section || section.size == 0) {
      continue;
    }
    if (section.name == ".nv_fatbin") {
      add(Content::fatbins);
    } else if (section.name == "__nv_relfatbin") {
      add(Content::relocatable_fatbins);
    } else if (section.name == ".llvm.offloading") {
      add(Content::offloading);
    } else if (section.name.starts_with(".debug")) {
      add(Content::ignored); // It can repeat the program's strings.
    } else if (section.name.starts_with(".gnu.offload_lto_.decls")) {
      plan.unread.push_back(formatted("the offloading section {} is not read", section.name));
    } else if (section.name.starts_with(".gnu.lto_.symtab")) {
      registers_kernels |= contains(elf.content(section).bytes(), "__cudaRegister");
    }
  }
  if (registers_kernels && !has(plan, Content::fatbins) &&
      !has(plan, Content::relocatable_fatbins)) {
    plan.unread.push_back(hidden_by("-flto"));
  }
  return plan;
}

Plan plan_coff(ByteView bytes) {
  const Coff coff = read_coff(bytes);
  Plan plan{.is_linked = coff.is_linked};
  for (const CoffSection& section : coff.sections) {
    if (is_one_of(section.name, {".nv_fatb", "__nv_rel"})) {
      plan.parts.push_back(
          {section.name == ".nv_fatb" ? Content::fatbins : Content::relocatable_fatbins,
           section.offset, section.size});
    }
  }
  if (coff.is_opaque && contains(bytes.bytes(), "__cudaRegister")) {
    plan.unread.push_back(hidden_by("/GL"));
  }
  return plan;
}

/// Clang's section holds a cubin for each architecture, or bitcode that is compiled at the link.
DeviceCode read_offloading(ByteView section, const Buffer& file) {
  DeviceCode code = search_device_code(section, file);
  if (code.fatbins.empty() || contains(section.bytes(), "BC\xC0\xDE")) {
    code.unread.emplace_back(
        "its offloading section holds bitcode or another GPU's code, which has no figures");
  }
  return code;
}

/// Damage here costs no figure, and at worst a GPU that the objects would have served.
std::vector<Fatbin> kept_objects_in(ByteView rest, std::uint64_t size, const Buffer& file) {
  DeviceCode code =
      read_fatbins(rest.slice(0, std::min(size, rest.size()), "a section"), true, file);
  for (Fatbin& object : code.fatbins) {
    object.is_kept_object = true;
  }
  return std::move(code.fatbins);
}

DeviceCode read_as_planned(ByteView bytes, Plan plan, const Buffer& file) {
  // A linked file also keeps its inputs from before the device link, whose figures are stale.
  const bool has_final_code = plan.is_linked && has(plan, Content::fatbins);
  DeviceCode code{.unread = std::move(plan.unread)};
  for (const KnownPart& part : plan.parts) {
    const bool is_early = part.content != Content::fatbins;
    if (part.content == Content::relocatable_fatbins && has_final_code) {
      append_moving(code.kept_objects, kept_objects_in(bytes.from(part.offset), part.size, file));
    }
    if (part.content == Content::ignored || (is_early && has_final_code)) {
      continue;
    }
    const ByteView rest = bytes.from(part.offset);
    const ByteView section = rest.slice(0, std::min(part.size, rest.size()), "a section");
    if (section.size() < part.size) {
      code.damage.push_back(formatted("a section at offset {} needs {} bytes, but {} are left",
                                      section.origin(), part.size, section.size()));
    }
    append(code, part.content == Content::offloading ? read_offloading(section, file)
                                                     : read_fatbins(section, is_early, file));
  }
  plan.parts.push_back({Content::ignored, bytes.size(), 0});
  std::ranges::sort(plan.parts, {}, &KnownPart::offset);
  std::uint64_t searched = 0;
  for (const KnownPart& part : plan.parts) {
    if (const std::uint64_t end = std::min(part.offset, bytes.size()); searched < end) {
      append(code, search_device_code(bytes.slice(searched, end - searched, "a gap"), file));
    }
    searched = std::max(searched, saturating_add(part.offset, part.size));
  }
  return code;
}

} // namespace

DeviceCode read_host_file(ByteView bytes, const Buffer& file) {
  try {
    return read_as_planned(
        bytes, bytes.bytes().starts_with(elf_magic) ? plan_elf(bytes) : plan_coff(bytes), file);
  } catch (const Error& error) {
    DeviceCode code = search_device_code(bytes, file);
    code.damage.emplace(code.damage.begin(), error.what());
    return code;
  }
}

} // namespace ptxres
