#include "ptxres/flow/footprint.h"

#include <algorithm>

namespace ptxres::flow {
namespace {

/// The address past a matrix that a descriptor of `wgmma` or `tcgen05.mma` names, by the PTX ISA's
/// canonical layouts. A matrix is made of atoms of 8 lines, each as long as the swizzle is wide,
/// and one instruction reads 32 bytes along K.
std::optional<Wide> end_of_tile(const std::array<Range, 4>& inputs) {
  const auto& [descriptor, rows, is_transposed, element_bytes] = inputs;
  constexpr unsigned field_bits = 14;
  constexpr Wide unit = 16;
  constexpr Wide depth_bytes = 32;
  constexpr std::uint64_t other_layouts = (std::uint64_t{1} << 52U) | (std::uint64_t{1} << 61U);
  const Interval start = read(descriptor, field_bits, false);
  if ((descriptor.surely ^ descriptor.maybe) >> 16U != 0 ||
      (descriptor.maybe & other_layouts) != 0 || start.length() == ones(field_bits) ||
      !rows.is_exact() || rows.surely == 0 || !is_transposed.is_exact()) {
    return std::nullopt;
  }
  const Wide leading = ((descriptor.surely >> 16U) & ones(field_bits)) * unit;
  const Wide stride = ((descriptor.surely >> 32U) & ones(field_bits)) * unit;
  const Wide line = std::array{16, 128, 64, 32}.at(descriptor.surely >> 62U);
  const bool is_swizzled = line != unit;
  Wide last_atom = ((rows.surely - 1) / 8 * stride) + (is_swizzled ? 0 : leading);
  Wide last_line = std::min(depth_bytes, line);
  if (is_transposed.surely != 0) {
    const Wide row_bytes = Wide{rows.surely} * element_bytes.surely;
    last_atom = ((row_bytes - 1) / line * (is_swizzled ? leading : stride)) +
                (((depth_bytes / element_bytes.surely / 8) - 1) * (is_swizzled ? stride : leading));
    last_line = std::min(row_bytes, line);
  }
  // The swizzle moves bytes within their line.
  const Wide end = (start.high * unit) + last_atom + (7 * line) + last_line;
  return (end + line - 1) / line * line;
}

} // namespace

std::optional<Interval> ends_of(const AccessShape& access, const std::array<Range, 4>& inputs,
                                const DynamicMemory& memory) {
  // No GPU has a sixteenth of this. A bound past it comes from a register's width, not from code.
  constexpr Wide too_far = 1U << 22U;
  std::optional<Interval> ends;
  if (access.pattern == Pattern::tile) {
    if (const std::optional<Wide> end = end_of_tile(inputs)) {
      ends = {0, *end};
    }
  } else if (!access.is_box) {
    const Range displacement = exactly(static_cast<std::uint64_t>(access.displacement), 32);
    const Interval address =
        read(calculate({.op = Op::add}, {inputs[0], displacement, Range(), Range()}),
             access.address_bits(), true);
    const Interval bytes = read(inputs[1], 32, false);
    ends = {address.low + bytes.low, address.high + bytes.high};
  }
  if (!ends || ends->high >= too_far) {
    return std::nullopt;
  }
  // Code that has no array for it counts from address 0.
  Wide start = memory.static_bytes;
  if (!memory.arrays.empty()) {
    start = too_far;
    for (const ptx::VariableId array : memory.arrays) {
      start = std::min<Wide>(start, address_of(memory.placement, array));
    }
  }
  return Interval{ends->low - start, ends->high - start};
}

} // namespace ptxres::flow
