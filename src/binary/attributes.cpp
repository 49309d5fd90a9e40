#include "ptxres/binary/attributes.h"

#include <algorithm>
#include <array>

namespace ptxres {
namespace {

/// An access's bytes by its three-bit size code: u8, s8, u16, s16, 32, 64 and 128 bits.
constexpr std::array<std::uint64_t, 8> access_bytes{1, 1, 2, 2, 4, 8, 16, 16};

/// From Volta on an instruction is 128 bits, with its opcode lowest and its size in bits 73 to 75.
SpillSite decode_wide(ByteView code, std::uint64_t offset) {
  constexpr unsigned stl = 0x187;
  constexpr unsigned ldl = 0x183;
  const unsigned opcode = code.u16(offset) & 0x1FFU;
  const std::uint64_t bytes = access_bytes.at((code.u8(offset + 9) >> 1U) & 7U);
  return {offset, opcode == stl ? bytes : 0, opcode == ldl ? bytes : 0};
}

/// Maxwell and Pascal end a 64-bit instruction with its opcode and its size.
SpillSite decode_narrow(ByteView code, std::uint64_t offset) {
  constexpr unsigned stl = 0xEF50;
  constexpr unsigned ldl = 0xEF40;
  constexpr std::uint64_t bundle_bytes = 32;
  // The first instruction of a bundle is marked at the control word before it.
  offset += offset % bundle_bytes == 0 ? 8 : 0;
  const unsigned top = code.u16(offset + 6);
  const std::uint64_t bytes = access_bytes.at(top & 7U);
  return {offset, (top & ~7U) == stl ? bytes : 0, (top & ~7U) == ldl ? bytes : 0};
}

} // namespace

std::vector<Attribute> read_attributes(ByteView section) {
  constexpr std::uint8_t byte_format = 2;
  constexpr std::uint8_t long_format = 4;
  std::vector<Attribute> attributes;
  attributes.reserve(std::min<std::uint64_t>(section.size() / 8, 1024));
  for (std::uint64_t at = 0; at < section.size();) {
    const ByteView header = section.slice(at, 4, "an attribute");
    Attribute attribute{.id = static_cast<AttributeId>(header.u8(1)),
                        .value = header.u8(0) == byte_format ? std::uint16_t{header.u8(2)}
                                                             : header.u16(2)};
    if (header.u8(0) == long_format) {
      attribute.payload = section.slice(at + 4, attribute.value, "an attribute");
    }
    at += 4 + attribute.payload.size();
    attributes.push_back(attribute);
  }
  return attributes;
}

std::vector<SpillSite> read_spill_sites(ByteView annotations, ByteView code, unsigned sm) {
  constexpr std::uint32_t spill_kind = 1;
  std::vector<SpillSite> sites;
  // Other kinds may have other lengths, so nothing after one can be read.
  for (std::uint64_t at = 0; at + 8 <= annotations.size() && annotations.u32(at) == spill_kind;
       at += 8) {
    const std::uint64_t offset = annotations.u32(at + 4);
    sites.push_back(sm >= 70 ? decode_wide(code, offset) : decode_narrow(code, offset));
  }
  return sites;
}

} // namespace ptxres
