#include "ptxres/profile/names.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::string without_unnamed(std::string_view name) {
  return replace_all(replace_all(replace_all(name, "<unnamed>::", ""), "unnamed>::", ""),
                     "(anonymous namespace)::", "");
}

/// The names, numbers and stars of some types, less their namespaces, casts and qualifiers.
std::string essence_of(std::string_view text) {
  std::string essence;
  std::size_t group_start = 0;
  while (!text.empty()) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_word) - text.begin());
    std::string_view word = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(word.size());
    if (word == "(") {
      group_start = essence.size();
    } else if (word == ")" && !text.empty() && (is_digit(text.front()) || text.front() == '-')) {
      essence.resize(std::min(group_start, essence.size()));
    } else if (is_one_of(word, {"*", "-"}) || (length != 0 && !text.starts_with("::") &&
                                               !is_one_of(word, {"const", "instance", "void"}))) {
      word = is_digit(word.front()) ? word.substr(0, word.find_first_of("ul")) : word;
      essence.append(word == "true" ? "1" : word == "false" ? "0" : word) += ' ';
    }
  }
  return essence;
}

} // namespace

std::string loose_key(std::string_view demangled) {
  const std::string name = without_unnamed(demangled);
  const NameParts parts = split_name(name);
  return std::string(parts.base) + ' ' + essence_of(parts.arguments);
}

std::vector<std::string> loose_keys(std::string_view demangled) {
  const std::string key = loose_key(demangled);
  const std::string bare = key.substr(0, key.find(' ') + 1);
  return key == bare ? std::vector{key} : std::vector{key, bare};
}

Likeness likeness(std::string_view recorded, std::string_view name, std::string_view demangled) {
  if (recorded == name) {
    return Likeness::same_symbol;
  }
  if (recorded.starts_with("_Z")) {
    return stable_name(recorded) == stable_name(name) ? Likeness::same_signature : Likeness::none;
  }
  if (recorded == demangled) {
    return Likeness::same_signature;
  }
  const std::string left = plain_name(without_unnamed(recorded));
  const std::string right = plain_name(without_unnamed(demangled));
  const NameParts seen = split_name(left);
  const NameParts real = split_name(right);
  if (!seen.scope.empty() &&
      !("::" + std::string(real.scope)).ends_with("::" + std::string(seen.scope))) {
    return Likeness::none;
  }
  if (seen.arguments.empty() && seen.parameters.empty()) {
    return Likeness::same_template; // A bare name fits every overload and instance alike.
  }
  if (seen.arguments.empty() != real.arguments.empty()) {
    return Likeness::none;
  }
  if (essence_of(seen.parameters) == essence_of(real.parameters)) {
    return Likeness::same_parameters;
  }
  // Without a template, other parameters mean another overload.
  return seen.arguments.empty() ? Likeness::none : Likeness::same_template;
}

} // namespace ptxres
