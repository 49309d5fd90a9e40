#include "ptxres/ptx/access.h"

#include "ptxres/support/text.h"

#include <array>

namespace ptxres::ptx {

std::optional<std::uint64_t> type_size(std::string_view type) {
  const std::size_t letters = type.starts_with("bf") || type.starts_with("tf") ? 2 : 1;
  if (type.size() <= letters ||
      (letters == 1 && !is_one_of(type.substr(0, 1), {"b", "u", "s", "f"}))) {
    return std::nullopt;
  }
  const std::uint64_t lanes = type.ends_with("x2") ? 2 : 1;
  type.remove_prefix(letters);
  type.remove_suffix(lanes == 2 ? 2 : 0);
  static constexpr auto widths =
      std::to_array<std::string_view>({"8", "16", "32", "64", "128", "256"});
#pragma GCC unroll 8
  for (std::size_t i = 0; i < widths.size(); ++i) {
    if (type == widths.at(i)) {
      return lanes << i;
    }
  }
  return std::nullopt;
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
