#include "ptxres/ptx/scope.h"

#include "ptxres/support/text.h"

#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ptxres::ptx {

Scopes::Key Scopes::key_of(std::string_view name, bool is_range) {
  return {static_cast<std::uint32_t>(XXH3_64bits(name.data(), name.size())), is_range, name};
}

std::uint32_t Scopes::search(std::uint32_t at, const Key& key) const {
  while (at != none && bindings_[at].key != key) {
    at = bindings_[at].next;
  }
  return at;
}

void Scopes::link(std::uint32_t binding) {
  bindings_[binding].next = std::exchange(buckets_[bucket_of(bindings_[binding].key)], binding);
}

void Scopes::bind(const Key& key, Symbol symbol, std::uint64_t count) {
  Binding binding{key, symbol, count, depth_, declarations_++};
  // A second binding in one block replaces the first, which bounds a name's share of its chain by
  // the nesting depth.
  if (const std::uint32_t earlier = search(buckets_[bucket_of(key)], key);
      earlier != none && bindings_[earlier].depth == depth_) {
    binding.next = bindings_[earlier].next;
    bindings_[earlier] = binding;
    return;
  }
  const auto newest = static_cast<std::uint32_t>(bindings_.size());
  if (2 * bindings_.size() >= buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), none);
    for (std::uint32_t older = 0; older < newest; ++older) {
      link(older);
    }
  }
  bindings_.push_back(binding);
  link(newest);
}

void Scopes::close() {
  for (; !bindings_.empty() && bindings_.back().depth == depth_; bindings_.pop_back()) {
    buckets_[bucket_of(bindings_.back().key)] = bindings_.back().next;
  }
  --depth_;
}

std::optional<Scopes::Found> Scopes::find(std::string_view name) const {
  std::optional<Found> found;
  const Key exact = key_of(name, false);
  if (const std::uint32_t at = search(buckets_[bucket_of(exact)], exact); at != none) {
    found = {bindings_[at].symbol, bindings_[at].declaration, 0, bindings_[at].depth};
  }
  if (!is_digit(name.back()) || (found && found->depth == depth_)) {
    return found;
  }
  std::string_view prefix = name;
  while (!prefix.empty() && is_digit(prefix.back())) {
    prefix.remove_suffix(1);
  }
  const std::optional<std::uint64_t> element = parse_number(name.substr(prefix.size()));
  const Key range = key_of(prefix, true);
  for (std::uint32_t at = search(buckets_[bucket_of(range)], range); element && at != none;
       at = search(bindings_[at].next, range)) {
    const Binding& binding = bindings_[at];
    if (*element < binding.count && (!found || binding.depth > found->depth)) {
      return Found{binding.symbol, binding.declaration, *element, binding.depth};
    }
  }
  return found;
}

} // namespace ptxres::ptx
