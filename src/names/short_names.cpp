#include "ptxres/names/short_names.h"

#include "ptxres/names/demangle.h"
#include "ptxres/names/name_tree.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

namespace ptxres {
namespace {

using Spellings = std::vector<std::string>;

std::string without_namespaces(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (!result.empty() && is_word(result.back()) && consume(text, "::")) {
      result.erase(std::find_if_not(result.rbegin(), result.rend(), is_word).base(), result.end());
    } else {
      result += text.front();
      text.remove_prefix(1);
    }
  }
  return result;
}

std::size_t longest(const Spellings& spellings) {
  return std::ranges::max_element(spellings, {}, &std::string::size)->size();
}

std::size_t distinct_count(const Spellings& spellings) {
  return std::set<std::string_view>(spellings.begin(), spellings.end()).size();
}

/// For a name with no relative: as many words as fit, the outermost first.
std::string outline_of(std::string_view arguments, std::size_t width) {
  const std::vector<Word> words = words_of(arguments);
  std::vector<std::size_t> order(words.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return words[i].depth; });
  std::vector<bool> marked(words.size());
  std::string best = spelling_of(words, marked);
  for (const std::size_t i : order) {
    marked[i] = true;
    std::string fuller = spelling_of(words, marked);
    if (fuller.size() > width) {
      break;
    }
    best = std::move(fuller);
  }
  return best;
}

std::vector<bool> with_parents(std::span<const Word> words, std::vector<bool> marked) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (marked[i] && words[i].parent != Word::root) {
      marked[words[i].parent] = true;
    }
  }
  return marked;
}

/// The fullest of three ways to show only what differs that fits, or else the shortest.
Spellings differences_in(const Spellings& arguments, std::size_t width) {
  std::vector<std::vector<Word>> names(arguments.size());
  std::ranges::transform(arguments, names.begin(), words_of);
  const std::vector<Distinction> distinctions = distinctions_of(names);
  const std::size_t distinct = distinct_count(arguments);
  Spellings best = arguments;
  for (int brevity = 0; brevity < 3 && (brevity == 0 || longest(best) > width); ++brevity) {
    Spellings shown;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Distinction& marks = distinctions[i];
      shown.push_back(spelling_of(names[i], brevity == 0   ? with_parents(names[i], marks.in_family)
                                            : brevity == 1 ? marks.in_family
                                                           : marks.own));
    }
    if (distinct_count(shown) == distinct) {
      best = std::move(shown);
    }
  }
  return best;
}

/// The arguments of the distinct names of one function or template.
Spellings arguments_of(std::span<const NameParts> family, std::size_t width) {
  std::map<std::string_view, std::size_t> uses;
  for (const NameParts& parts : family) {
    ++uses[parts.arguments];
  }
  Spellings whole;
  for (const NameParts& parts : family) {
    whole.push_back(
        std::string(parts.arguments).append(uses.at(parts.arguments) > 1 ? parts.parameters : ""));
  }
  if (longest(whole) <= width) {
    return whole;
  }
  Spellings plain(whole.size());
  std::ranges::transform(whole, plain.begin(), without_namespaces);
  const Spellings& usable = distinct_count(plain) == distinct_count(whole) ? plain : whole;
  if (longest(usable) <= width) {
    return usable;
  }
  return family.size() == 1 ? Spellings{outline_of(usable.front(), width)}
                            : differences_in(usable, width);
}

struct Family {
  std::string base;
  /// Each distinct demangled name, and its plain spelling.
  std::vector<std::string_view> names;
  Spellings plain;
};

std::vector<ShortName> shorten(const std::string& stem, const Family& family, bool needs_scope,
                               std::size_t width, Stems stems) {
  std::vector<NameParts> parts(family.plain.size());
  std::ranges::transform(family.plain, parts.begin(), split_name);
  const bool has_relatives = parts.size() > 1;
  if (family.base.empty()) {
    return std::vector(parts.size(), ShortName{printable(stem)});
  }
  const bool is_heading = has_relatives && stems == Stems::in_headings;
  const std::size_t arguments = std::ranges::max(parts, {}, [](const NameParts& name) {
                                  return name.arguments.size();
                                }).arguments.size();
  const std::string& shown =
      needs_scope || is_heading || stem.size() + arguments <= width ? stem : family.base;
  std::vector<ShortName> names;
  std::map<std::string, std::size_t> uses;
  constexpr std::size_t indent = 2;
  for (const std::string& text :
       arguments_of(parts, width - std::min(width, is_heading ? indent : shown.size()))) {
    // They are equal but for generated namespaces or ABI tags.
    const std::size_t ordinal = ++uses[text];
    names.push_back({printable(shown),
                     printable(ordinal == 1 ? text : formatted("{} (copy {})", text, ordinal)),
                     has_relatives && !parts.front().arguments.empty()});
  }
  return names;
}

} // namespace

std::vector<ShortName> shortened(std::span<const std::string_view> demangled, std::size_t width,
                                 Stems stems) {
  std::unordered_map<std::string_view, ShortName> known;
  std::map<std::string, Family> families;
  std::map<std::string, std::size_t> scopes_by_base;
  for (const std::string_view name : demangled) {
    if (known.try_emplace(name).second) {
      std::string plain = plain_name(name);
      const NameParts parts = split_name(plain);
      const auto [family, is_new] = families.try_emplace(
          parts.base.empty() ? plain : std::string(parts.scope).append(parts.base),
          Family{std::string(parts.base)});
      scopes_by_base[family->second.base] += is_new ? 1 : 0;
      family->second.names.push_back(name);
      family->second.plain.push_back(std::move(plain));
    }
  }
  for (const auto& [stem, family] : families) {
    std::vector<ShortName> names =
        shorten(stem, family, scopes_by_base.at(family.base) > 1, width, stems);
    for (std::size_t i = 0; i < names.size(); ++i) {
      known[family.names[i]] = std::move(names[i]);
    }
  }
  std::vector<ShortName> names;
  names.reserve(demangled.size());
  for (const std::string_view name : demangled) {
    names.push_back(known.at(name));
  }
  return names;
}

std::vector<std::string> short_names(std::span<const std::string_view> demangled,
                                     std::size_t width) {
  std::vector<std::string> names;
  for (const ShortName& name : shortened(demangled, width, Stems::inline_with_arguments)) {
    names.push_back(name.stem + name.arguments);
  }
  return names;
}

std::string short_name(std::string_view mangled, std::size_t width) {
  const std::string demangled = demangle(mangled);
  const std::string_view name = demangled;
  return short_names({&name, 1}, width).front();
}

} // namespace ptxres
