#pragma once

#include <cstddef>

/// Bounds on what ptxres accepts, each far above any real input. docs/inputs.md lists them.
namespace ptxres::limits {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// PTX is addressed by 32-bit offsets.
inline constexpr std::size_t ptx_bytes = 1024 * mebibyte;
/// Input that has to be copied into memory: a pipe, UTF-16 text, a tool's output.
inline constexpr std::size_t buffered_bytes = 384 * mebibyte;
inline constexpr std::size_t json_bytes = 512 * mebibyte;
/// In one kernel of a saved report, or in the rest of a JSON file.
inline constexpr std::size_t json_values = 10'000'000;
inline constexpr std::size_t budget_file_bytes = mebibyte;
inline constexpr std::size_t decompressed_bytes = 256 * mebibyte;
/// Applies to a member that inflates past `small_member_bytes`, and to a file whose members
/// together inflate past twice `decompressed_bytes`.
inline constexpr std::size_t compression_ratio = 1000;
inline constexpr std::size_t small_member_bytes = 16 * mebibyte;
inline constexpr std::size_t log_line_bytes = mebibyte;
/// The instructions plus operands of a module that `lint` and `sass` keep in memory.
inline constexpr std::size_t code_items = 10'000'000;
/// A module's variables; and the names in force at any one point of it.
inline constexpr std::size_t declarations = 2'000'000;
/// The functions and variables that each kernel of a module reaches, summed.
inline constexpr std::size_t reached_items = 10'000'000;
/// For one walk through one kernel. Past it, what the walk would show is unknown.
inline constexpr std::size_t flow_steps = 8'000'000;
/// In one profile, whatever its length.
inline constexpr std::size_t distinct_launches = 200'000;
inline constexpr std::size_t csv_row_bytes = 16 * mebibyte;
inline constexpr std::size_t nesting_depth = 1000;
/// Archives and containers inside each other.
inline constexpr std::size_t container_depth = 16;
/// In one zip or tar, with those inside it.
inline constexpr std::size_t container_members = 200'000;
inline constexpr std::size_t member_bytes = 4096 * mebibyte;
inline constexpr std::size_t container_ratio = 250;
/// What this many bytes of a container may inflate to.
constexpr std::size_t inflated_bytes_from(std::size_t stored) {
  return decompressed_bytes + (stored * container_ratio);
}
inline constexpr std::size_t pasted_modules = 2000;
inline constexpr std::size_t name_bytes = 65536;
/// Longer names, and names that would expand further, are shown mangled.
inline constexpr std::size_t demangler_input_bytes = 8192;
inline constexpr std::size_t demangled_bytes = 262144;

} // namespace ptxres::limits
