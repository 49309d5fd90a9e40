#include "ptxres/ptx/scope.h"

#include "ptxres/support/text.h"

namespace ptxres::ptx {

void Scopes::bind(Head& head, Symbol symbol, std::uint64_t count) {
  // A second binding in one block replaces the first, which bounds a chain by the nesting depth.
  const bool replaces = head.binding != none && bindings_[head.binding].depth == depth();
  bindings_.push_back({symbol, count, depth(), declarations_++,
                       replaces ? bindings_[head.binding].hidden : head.binding, &head});
  head.binding = static_cast<std::uint32_t>(bindings_.size() - 1);
}

void Scopes::close() {
  while (bindings_.size() > block_starts_.back()) {
    bindings_.back().head->binding = bindings_.back().hidden;
    bindings_.pop_back();
  }
  block_starts_.pop_back();
}

std::optional<Scopes::Found> Scopes::find(std::string_view name) const {
  std::optional<Found> found;
  if (const auto exact = names_.find(name);
      exact != names_.end() && exact->second.binding != none) {
    const Binding& binding = bindings_[exact->second.binding];
    found = {binding.symbol, binding.declaration, 0, binding.depth};
  }
  if (!is_digit(name.back()) || (found && found->depth == depth())) {
    return found;
  }
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  const auto range = ranges_.find(name.substr(0, digits));
  const std::optional<std::uint64_t> element = parse_number(name.substr(digits));
  if (range == ranges_.end() || !element) {
    return found;
  }
  for (std::uint32_t at = range->second.binding; at != none; at = bindings_[at].hidden) {
    const Binding& binding = bindings_[at];
    if (*element < binding.count && (!found || binding.depth > found->depth)) {
      return Found{binding.symbol, binding.declaration, *element, binding.depth};
    }
  }
  return found;
}

} // namespace ptxres::ptx
