#include "ptxres/ptx/scope.h"

#include "ptxres/support/text.h"

#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ptxres::ptx {
namespace {

bool looks_like_register(std::string_view name) {
  return name.starts_with('%') && is_digit(name.back());
}

} // namespace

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

void Scopes::declare(std::string_view name, Symbol symbol) {
  has_lone_register_ |= looks_like_register(name);
  bind(key_of(name, false), symbol, 0);
}

void Scopes::close() {
  for (; !bindings_.empty() && bindings_.back().depth == depth_; bindings_.pop_back()) {
    buckets_[bucket_of(bindings_.back().key)] = bindings_.back().next;
  }
  --depth_;
}

std::optional<Scopes::Found> Scopes::find_element(std::string_view name) const {
  std::size_t prefix = name.size();
  while (prefix != 0 && is_digit(name[prefix - 1])) {
    --prefix;
  }
  std::string_view digits = name.substr(prefix);
  const std::optional<std::uint64_t> element = consume_number(digits);
  if (!element) {
    return std::nullopt;
  }
  const Key range = key_of(name.substr(0, prefix), true);
  for (std::uint32_t at = search(buckets_[bucket_of(range)], range); at != none;
       at = search(bindings_[at].next, range)) {
    if (const Binding& binding = bindings_[at]; *element < binding.count) {
      return Found{binding.symbol, binding.declaration, *element, binding.depth};
    }
  }
  return std::nullopt;
}

std::optional<Scopes::Found> Scopes::find(std::string_view name) const {
  if (!has_lone_register_ && looks_like_register(name)) {
    return find_element(name);
  }
  const Key exact = key_of(name, false);
  const std::uint32_t at = search(buckets_[bucket_of(exact)], exact);
  if (at == none) {
    return find_element(name);
  }
  const Binding& binding = bindings_[at];
  const std::optional<Found> element = binding.depth < depth_ ? find_element(name) : std::nullopt;
  return element && element->depth > binding.depth
             ? element
             : Found{binding.symbol, binding.declaration, 0, binding.depth};
}

} // namespace ptxres::ptx
