#include "ptxres/render/names.h"

#include "ptxres/support/demangle.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace ptxres {
namespace {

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

/// Words and single marks, without spaces between marks.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const auto* const end =
        std::ranges::find_if(text, [](char c) { return contains("<>(),", {&c, 1}); });
    const std::string_view token =
        text.substr(0, std::max<std::size_t>(static_cast<std::size_t>(end - text.begin()), 1));
    if (!trim(token).empty()) {
      tokens.push_back(trim(token));
    }
    text.remove_prefix(token.size());
  }
  return tokens;
}

/// For each of several spellings, the words in which it differs from the others. Words are compared
/// by their place in the tree of brackets, so that one longer argument does not shift the rest.
std::vector<std::string> distinguishing_words(const std::vector<std::string>& spellings) {
  using Place = std::vector<std::uint32_t>;
  struct Seen {
    std::string_view word;
    std::size_t count = 0;
    bool varies = false;
  };
  std::map<Place, Seen> places;
  const auto walk = [&](std::string_view spelling, const auto& visit) {
    constexpr std::size_t deepest = 8;
    Place place{0};
    std::size_t depth = 1;
    for (const std::string_view token : tokens_of(spelling)) {
      depth = std::max<std::size_t>(depth + (is_one_of(token, {"<", "("}) ? 1 : 0) -
                                        (is_one_of(token, {">", ")"}) ? 1 : 0),
                                    1);
      place.resize(std::min(depth, deepest));
      if (is_one_of(token, {",", ">", ")"})) {
        ++place.back();
      } else if (!is_one_of(token, {"<", "("})) {
        visit(places[place], token);
      }
    }
  };
  for (const std::string& spelling : spellings) {
    walk(spelling, [](Seen& seen, std::string_view word) {
      seen.varies |= seen.count++ != 0 && seen.word != word;
      seen.word = word;
    });
  }
  std::vector<std::string> results;
  for (const std::string& spelling : spellings) {
    std::vector<std::string> words;
    walk(spelling, [&](const Seen& seen, std::string_view word) {
      const std::string_view shown = seen.varies || seen.count < spellings.size() ? word : "..";
      if (shown != ".." || words.empty() || words.back() != "..") {
        words.emplace_back(shown);
      }
    });
    results.push_back(join(words, ","));
  }
  return results;
}

/// Shortens the distinct names of one function or template.
std::vector<std::string> shorten_family(const std::vector<std::string>& names, std::size_t width) {
  std::unordered_map<std::string, std::size_t> uses;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    const NameParts parts = split_name(name);
    ++uses[shown.emplace_back(
        parts.base.empty() ? name
                           : std::string(parts.scope).append(parts.base).append(parts.arguments))];
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (uses.at(shown[i]) > 1) {
      shown[i] += split_name(names[i]).parameters;
    }
  }
  const auto fit = [&] {
    return std::ranges::all_of(shown,
                               [&](const std::string& name) { return name.size() <= width; });
  };
  if (!fit()) {
    std::ranges::transform(shown, shown.begin(), without_namespaces);
  }
  const std::string base(split_name(names.front()).base);
  if (!fit() && names.size() > 1 && shown.front().size() > base.size()) {
    const std::vector<std::string> words = distinguishing_words(shown);
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const std::string_view rest =
          words[i].starts_with("..,") ? std::string_view(words[i]).substr(3) : words[i];
      shown[i] = formatted(
          "{}<{}>", elided(base, std::max(width / 2, width - std::min(width, rest.size() + 2))),
          rest);
    }
  }
  return shown;
}

} // namespace

std::vector<std::string> short_names(std::span<const std::string_view> demangled,
                                     std::size_t width) {
  std::unordered_map<std::string_view, std::string> shortened;
  std::vector<std::string_view> distinct;
  std::map<std::string, std::pair<std::vector<std::string_view>, std::vector<std::string>>>
      families;
  for (const std::string_view name : demangled) {
    if (shortened.try_emplace(name).second) {
      distinct.push_back(name);
      std::string plain = plain_name(name);
      auto& [originals, plains] = families[std::string(split_name(plain).base)];
      originals.push_back(name);
      plains.push_back(std::move(plain));
    }
  }
  std::unordered_map<std::string, std::size_t> uses;
  for (const auto& [base, family] : families) {
    const std::vector<std::string> shown = shorten_family(family.second, width);
    for (std::size_t i = 0; i < shown.size(); ++i) {
      shortened[family.first[i]] = shown[i];
      ++uses[elided(shown[i], width)];
    }
  }
  // What still collides is numbered.
  std::size_t numbered = 0;
  for (const std::string_view name : distinct) {
    std::string& shown = shortened[name];
    const std::string number =
        uses.at(elided(shown, width)) > 1 ? formatted(" #{}", ++numbered) : "";
    shown = elided(shown, width - std::min(width, number.size())) + number;
  }
  std::vector<std::string> names;
  names.reserve(demangled.size());
  for (const std::string_view name : demangled) {
    names.push_back(shortened[name]);
  }
  return names;
}

std::vector<std::string> short_names(std::span<const Kernel* const> kernels, std::size_t width) {
  std::vector<std::string_view> demangled;
  demangled.reserve(kernels.size());
  for (const Kernel* kernel : kernels) {
    demangled.push_back(kernel->demangled);
  }
  return short_names(demangled, width);
}

std::string short_name(std::string_view mangled, std::size_t width) {
  const std::string demangled = demangle(mangled);
  const std::string_view name = demangled;
  return short_names({&name, 1}, width).front();
}

} // namespace ptxres
