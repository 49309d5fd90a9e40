#pragma once

#include "ptxres/host/machine.h"

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

namespace ptxres::host {

/// Names a set of watched addresses in a `Watch`. The empty set is 0.
using Marks = std::uint32_t;

enum class ValueKind : std::uint8_t {
  /// The bits in `known` are those of `bits`.
  number,
  /// The place `bits` in the program.
  address,
  /// Something that comes from the place `bits` and an unknown index, as a jump table's entry does.
  indexed,
  /// The place `bits` bytes from where the stack pointer was when the walk began.
  stack,
};

/// What is known of 64 bits. However little that is, `marks` and `frames` say what they may still
/// point to, so an address is never forgotten in silence.
struct Value {
  std::uint64_t bits = 0;
  std::uint64_t known = 0;
  Marks marks = 0;
  /// A bit for each stack frame, the outermost first.
  std::uint16_t frames = 0;
  ValueKind kind = ValueKind::number;

  static Value number(std::uint64_t bits) { return {.bits = bits, .known = ~std::uint64_t{0}}; }
  static Value place(ValueKind kind, std::uint64_t bits) { return {.bits = bits, .kind = kind}; }

  /// Its low bytes, if they are a constant.
  [[nodiscard]] std::optional<std::uint64_t> constant(unsigned size = 8) const;
  [[nodiscard]] std::int64_t offset() const { return static_cast<std::int64_t>(bits); }
  bool operator==(const Value&) const = default;
};

/// A place that is further away is taken to be unknown, so sums of offsets do not overflow.
inline constexpr std::int64_t largest_offset = std::int64_t{1} << 40;
constexpr bool is_near(std::uint64_t place) {
  return static_cast<std::int64_t>(place) > -largest_offset &&
         static_cast<std::int64_t>(place) < largest_offset;
}

constexpr std::uint64_t mask_of(unsigned bytes) {
  return bytes >= 8 ? ~std::uint64_t{0} : (std::uint64_t{1} << (bytes * 8)) - 1;
}

inline std::optional<std::uint64_t> Value::constant(unsigned size) const {
  const std::uint64_t mask = mask_of(size);
  return (known & mask) == mask ? std::optional(bits & mask) : std::nullopt;
}

/// The bits that are known of a sum, a product and so on, of two numbers of this size.
Value calculate(Op op, const Value& left, const Value& right, unsigned size);

/// The addresses through which a kernel can be launched: its stub, the variable that holds its
/// handle, and each function that launches it with a configuration that its caller pushed.
class Watch {
public:
  /// Notes that the address leads to the kernel with this stub.
  void add(Address address, Address stub);
  [[nodiscard]] const std::map<Address, std::set<Address>>& stubs() const { return stubs_; }

  /// 0 unless the address is watched.
  [[nodiscard]] Marks marks_of(Address address) const;
  [[nodiscard]] const std::vector<Address>& addresses(Marks marks) const { return sets_[marks]; }
  /// A set cannot grow without end: what does not fit is added to `lost`.
  Marks unite(Marks left, Marks right, std::set<Marks>& lost);

private:
  Marks name_set(const std::vector<Address>& addresses);

  std::map<Address, std::set<Address>> stubs_;
  std::unordered_map<Address, Marks> single_;
  std::vector<std::vector<Address>> sets_{{}};
  std::map<std::vector<Address>, Marks> names_;
};

} // namespace ptxres::host
