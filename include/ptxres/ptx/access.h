#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxres::ptx {

/// What a load, a store or an atomic moves.
struct Access {
  bool is_store = false;
  bool is_atomic = false;
  bool is_vector = false;
  std::uint64_t bytes = 0;
  /// `shared`, `global`, `local`, `const` or `param`; empty for a generic address.
  std::string_view space;
};

/// Reads an opcode such as `ld.shared.v4.f32`. Nothing for any other kind of instruction.
std::optional<Access> access_of(std::string_view opcode);

/// The bytes of `u32`, `b128`, `f16x2` and their like, written without the dot.
std::optional<std::uint64_t> type_size(std::string_view type);

} // namespace ptxres::ptx
