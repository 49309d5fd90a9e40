#include "ptxres/ptx/access.h"

#include "ptxres/support/text.h"

#include <bit>

namespace ptxres::ptx {

std::optional<std::uint64_t> type_size(std::string_view type) {
  if (!consume(type, "bf") && !consume(type, "tf") && !consume(type, "b") && !consume(type, "u") &&
      !consume(type, "s") && !consume(type, "f")) {
    return std::nullopt;
  }
  const std::uint64_t bits = consume_number(type).value_or(0);
  const std::uint64_t lanes = consume(type, "x2") ? 2 : 1;
  constexpr std::uint64_t widest = 256;
  if (!type.empty() || bits < 8 || bits > widest || !std::has_single_bit(bits)) {
    return std::nullopt;
  }
  return bits / 8 * lanes;
}

std::optional<Access> access_of(std::string_view opcode) {
  const std::string_view mnemonic = before(opcode, ".");
  if (!is_one_of(mnemonic, {"ld", "ldu", "st", "atom", "red"})) {
    return std::nullopt;
  }
  Access access{.is_store = mnemonic == "st", .is_atomic = mnemonic == "atom" || mnemonic == "red"};
  std::uint64_t lanes = 1;
  for (const std::string_view modifier : split(after(opcode, "."), '.')) {
    if (is_one_of(modifier, {"v2", "v4", "v8"})) {
      lanes = static_cast<std::uint64_t>(modifier.back() - '0');
    } else if (is_one_of(before(modifier, "::"), {"shared", "global", "local", "const", "param"})) {
      access.space = before(modifier, "::");
    } else {
      access.bytes = type_size(modifier).value_or(access.bytes);
    }
  }
  access.is_vector = lanes > 1;
  access.bytes *= lanes;
  return access.bytes == 0 ? std::nullopt : std::optional(access);
}

} // namespace ptxres::ptx
