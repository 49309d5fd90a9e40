#include "ptxres/host/survey.h"

#include "ptxres/support/platform/file.h"

#include <algorithm>

namespace ptxres::host {
namespace {

/// A set of addresses that is quick to ask, and may say yes to one that it lacks.
class AddressFilter {
public:
  void add(Address address) {
    words_[bit_of(address) / 64] |= std::uint64_t{1} << (bit_of(address) % 64);
  }
  [[nodiscard]] bool may_hold(Address address) const {
    return (words_[bit_of(address) / 64] >> (bit_of(address) % 64) & 1U) != 0;
  }

private:
  static constexpr unsigned width = 22;
  static std::uint32_t bit_of(Address address) {
    return static_cast<std::uint32_t>(address * 0x9E37'79B1U) >> (32 - width);
  }

  std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>((1U << width) / 64);
};

/// From the first region that a handle or a pointer can be read from to the last.
Range data_span(const Program& program) {
  Range span{address_limit, 0};
  for (const Region& region : program.regions) {
    if (region.kind == RegionKind::variable || region.kind == RegionKind::address_table) {
      span = {std::min(span.begin, region.range.begin), region.range.end};
    }
  }
  return span;
}

} // namespace

ReferenceIndex::ReferenceIndex(const Code& code, const Buffer& file) : code_(code) {
  constexpr std::uint64_t batch_bytes = 1 << 18;
  const Program& program = code.program();
  AddressFilter entries;
  for (const Function& function : code.functions()) {
    entries.add(function.range.begin);
  }
  for (const NamedFunction& named : program.names) {
    entries.add(named.range.begin);
  }
  for (const auto& [entry, target] : code.detours()) {
    entries.add(entry);
  }
  const Range data = data_span(program);
  std::vector<Reference> batch;
  for (const Region& region : program.regions) {
    if (region.kind != RegionKind::code || region.is_detours()) {
      continue;
    }
    const Address end = region.range.begin + region.content.size();
    for (Address at = region.range.begin; at < end; at += batch_bytes) {
      batch.clear();
      find_references(program, {at, std::min(at + batch_bytes, end)}, batch);
      if (!program.is_object && end - at > batch_bytes) { // An object's code is a copy.
        release_pages(file.part(program.bytes_at(at).bytes().substr(0, batch_bytes)));
      }
      for (const auto [place, target] : batch) {
        // An instruction that ends in a one-byte operand seems to name the byte before its word.
        const std::uint32_t word = (target + 1) & ~7U;
        if (data.contains(word) && word >= target) {
          references_.push_back({place, word});
        }
        if (entries.may_hold(target)) {
          references_.push_back({place, target});
        }
      }
    }
  }
}

std::vector<Reference> ReferenceIndex::references_to(const std::set<Address>& targets) const {
  const Program& program = code_.program();
  std::unordered_map<Address, Address> meanings;
  std::vector<Reference> found;
  for (const Address target : targets) {
    meanings.emplace(target, target);
    find_short_jumps(program, target, found);
  }
  for (const auto& [entry, target] : code_.detours()) {
    if (targets.contains(target)) {
      meanings.emplace(entry, target);
    }
  }
  for (const Region& region : program.regions) {
    for (Address slot = region.range.begin;
         region.kind == RegionKind::address_table && slot < region.range.end &&
         (program.is_object || slot - region.range.begin < region.content.size());
         slot += 8) {
      if (const std::optional<Address> target = program.pointer_at(slot);
          target && targets.contains(*target)) {
        meanings.emplace(slot, *target);
      }
    }
  }
  AddressFilter filter;
  for (const auto& [address, target] : meanings) {
    filter.add(address);
  }
  for (const auto [place, target] : references_) {
    if (filter.may_hold(target) && meanings.contains(target)) {
      found.push_back({place, static_cast<std::uint32_t>(meanings.at(target))});
    }
  }
  return found;
}

const Function* owner_of(const Code& code, Address place) {
  const Function* function = function_at(code.functions(), place);
  if (function != nullptr && function->is_continuation) {
    function = function_starting_at(code.functions(), function->previous);
  }
  return function != nullptr && !function->is_continuation ? function : nullptr;
}

} // namespace ptxres::host
