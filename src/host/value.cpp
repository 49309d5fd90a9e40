#include "ptxres/host/value.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace ptxres::host {
namespace {

constexpr std::size_t most_marks = 64;

Value with_bits(std::uint64_t bits, std::uint64_t known) {
  return {.bits = bits & known, .known = known};
}

Value shifted(Op op, const Value& value, const Value& count, unsigned size) {
  const std::optional<std::uint64_t> given = count.constant(1);
  if (!given) {
    return {};
  }
  const std::uint64_t distance = *given % (size == 8 ? 64 : 32);
  return op == Op::shift_left ? with_bits(value.bits << distance, ~(~value.known << distance))
                              : with_bits(value.bits >> distance, ~(~value.known >> distance));
}

} // namespace

Value calculate(Op op, const Value& left, const Value& right, unsigned size) {
  const std::uint64_t both = left.known & right.known;
  // A carry only moves up, so the bits below the first unknown one are known.
  const std::uint64_t low = both & ~(both + 1);
  switch (op) {
  case Op::add:
    return with_bits(left.bits + right.bits, low);
  case Op::subtract:
  case Op::compare:
    return with_bits(left.bits - right.bits, low);
  case Op::multiply:
    return with_bits(left.bits * right.bits, low);
  case Op::bit_and:
  case Op::test:
    return with_bits(left.bits & right.bits,
                     both | (left.known & ~left.bits) | (right.known & ~right.bits));
  case Op::bit_or:
    return with_bits(left.bits | right.bits,
                     both | (left.known & left.bits) | (right.known & right.bits));
  case Op::bit_xor:
    return with_bits(left.bits ^ right.bits, both);
  case Op::shift_left:
  case Op::shift_right:
    return shifted(op, left, right, size);
  default:
    return {};
  }
}

void Watch::add(Address address, Address stub) {
  single_.emplace(address, name_set({address}));
  stubs_[address].insert(stub);
}

Marks Watch::marks_of(Address address) const {
  const auto found = single_.find(address);
  return found == single_.end() ? 0 : found->second;
}

Marks Watch::unite(Marks left, Marks right, std::set<Marks>& lost) {
  if (left == right || left == 0 || right == 0) {
    return std::max(left, right);
  }
  std::vector<Address> all;
  std::ranges::set_union(sets_[left], sets_[right], std::back_inserter(all));
  if (all.size() > most_marks) {
    lost.insert(right);
    return left;
  }
  return name_set(all);
}

Marks Watch::name_set(const std::vector<Address>& addresses) {
  const auto [entry, is_new] = names_.emplace(addresses, static_cast<Marks>(sets_.size()));
  if (is_new) {
    sets_.push_back(addresses);
  }
  return entry->second;
}

} // namespace ptxres::host
