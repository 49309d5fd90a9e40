#include "ptxres/names/name_tree.h"

#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace ptxres {
namespace {

/// The length of the word that starts `text`. It includes a cast, as in `(Mode)2`, and a lambda's
/// braces with all that they hold.
std::size_t word_length(std::string_view text) {
  std::size_t at = 0;
  if (const std::size_t close = text.substr(0, 512).find_first_of("()", 1);
      text.starts_with('(') && close < text.size() - 1 && text[close] == ')' &&
      (is_digit(text[close + 1]) || text[close + 1] == '-')) {
    at = close + 1;
  }
  for (int braces = 0; at < text.size() && (braces > 0 || !contains("<>(),", text.substr(at, 1)));
       ++at) {
    braces += (text[at] == '{' ? 1 : 0) - (text[at] == '}' ? 1 : 0);
  }
  return at;
}

/// Where a word stands in one name.
struct Occurrence {
  std::size_t name;
  std::size_t word;
};

/// The occurrences at each place of the tree. A kernel's own parameters come last.
std::vector<std::vector<Occurrence>> places_of(std::span<const std::vector<Word>> names) {
  std::vector<std::vector<Occurrence>> places;
  std::vector<bool> is_late;
  std::unordered_map<std::uint64_t, std::uint32_t> ids;
  std::vector<std::uint32_t> place_of;
  for (std::size_t name = 0; name < names.size(); ++name) {
    place_of.clear();
    for (const Word& word : names[name]) {
      const std::uint32_t parent = word.parent == Word::root ? Word::root : place_of[word.parent];
      const std::uint64_t key = (std::uint64_t{parent} << 32U) | (word.argument << 8U) |
                                ((word.piece & 0x7FU) << 1U) | (word.is_parameter ? 1U : 0U);
      const auto [id, is_new] = ids.try_emplace(key, places.size());
      if (is_new) {
        places.emplace_back();
        is_late.push_back(parent == Word::root ? word.is_parameter : bool(is_late[parent]));
      }
      places[id->second].push_back({name, place_of.size()});
      place_of.push_back(id->second);
    }
  }
  std::vector<std::vector<Occurrence>> ordered;
  for (const bool late : {false, true}) {
    for (std::size_t place = 0; place < places.size(); ++place) {
      if (is_late[place] == late) {
        ordered.push_back(std::exchange(places[place], {}));
      }
    }
  }
  return ordered;
}

/// Writes words in order, opening and closing the brackets between them.
class Speller {
public:
  void skip(bool is_parameter) {
    open_if_needed(is_parameter);
    if (!text_.ends_with("..")) {
      separate();
      text_ += "..";
    }
  }

  void write(const Word& word, std::uint32_t index) {
    open_if_needed(word.is_parameter);
    if (word.piece == 0 || text_.ends_with("..")) {
      separate();
    }
    text_.append(word.piece != 0 && is_letter(word.text.front()) ? " " : "").append(word.text);
    open_.push_back({index});
  }

  /// Goes back to the brackets of `owner`.
  void return_to(std::uint32_t owner) {
    for (; open_.back().word != owner; open_.pop_back()) {
      text_ += open_.back().closer;
    }
  }

  std::string finish() {
    return_to(Word::root);
    return text_.append(open_.back().closer);
  }

private:
  struct Brackets {
    std::uint32_t word;
    std::string_view closer;
  };

  void open_if_needed(bool is_parameter) {
    if (const std::string_view closer = is_parameter ? ")" : ">"; open_.back().closer != closer) {
      text_.append(std::exchange(open_.back().closer, closer)).append(is_parameter ? "(" : "<");
    }
  }

  void separate() { text_ += text_.ends_with('<') || text_.ends_with('(') ? "" : ", "; }

  std::string text_;
  std::vector<Brackets> open_{{Word::root}};
};

} // namespace

std::vector<Word> words_of(std::string_view brackets) {
  std::vector<Word> words;
  // What the next word will be like, for each pair of brackets that is open.
  std::vector<Word> open;
  std::uint32_t latest = Word::root;
  while (!brackets.empty()) {
    const std::size_t length = open.empty() ? 0 : word_length(brackets);
    const char mark = length == 0 ? brackets.front() : '\0';
    if (mark == '<' || mark == '(') {
      open.push_back({.parent = latest,
                      .depth = static_cast<std::uint32_t>(open.size()),
                      .is_parameter = mark == '('});
    } else if (!open.empty() && (mark == '>' || mark == ')')) {
      latest = open.back().parent;
      open.pop_back();
    } else if (!open.empty() && mark == ',') {
      ++open.back().argument;
      open.back().piece = 0;
      latest = open.back().parent;
    } else if (const std::string_view text = trim(brackets.substr(0, length)); !text.empty()) {
      latest = static_cast<std::uint32_t>(words.size());
      words.emplace_back(open.back()).text = text;
      ++open.back().piece;
    }
    brackets.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return words;
}

std::string spelling_of(std::span<const Word> words, const std::vector<bool>& marked) {
  // For each word: the nearest marked word around it, and the kind of that word's brackets.
  std::vector<std::pair<std::uint32_t, bool>> holders;
  holders.reserve(words.size());
  bool shows_parameters = false;
  std::size_t first_parameter = words.size();
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Word& word = words[i];
    holders.push_back(word.parent == Word::root || marked[word.parent]
                          ? std::pair(word.parent, word.is_parameter)
                          : holders[word.parent]);
    first_parameter = word.parent == Word::root && word.is_parameter ? std::min(first_parameter, i)
                                                                     : first_parameter;
    shows_parameters |= i >= first_parameter && marked[i];
  }
  Speller speller;
  for (std::uint32_t i = 0; i < (shows_parameters ? words.size() : first_parameter); ++i) {
    Word word = words[i];
    word.is_parameter = holders[i].second;
    speller.return_to(holders[i].first);
    marked[i] ? speller.write(word, i) : speller.skip(word.is_parameter);
  }
  return speller.finish();
}

std::vector<Distinction> distinctions_of(std::span<const std::vector<Word>> names) {
  std::vector<Distinction> distinctions;
  for (const std::vector<Word>& words : names) {
    distinctions.push_back({std::vector<bool>(words.size()), std::vector<bool>(words.size())});
  }
  // Names that nothing so far tells apart are in one group.
  std::vector<std::size_t> group_of(names.size());
  std::vector<std::size_t> sizes{names.size()};
  for (const std::vector<Occurrence>& place : places_of(names)) {
    std::map<std::pair<std::size_t, std::string_view>, std::vector<Occurrence>> alike;
    for (const Occurrence at : place) {
      if (sizes[group_of[at.name]] > 1) {
        alike[{group_of[at.name], names[at.name][at.word].text}].push_back(at);
      }
    }
    std::erase_if(
        alike, [&](const auto& entry) { return entry.second.size() == sizes[entry.first.first]; });
    for (const auto& [key, members] : alike) {
      sizes[key.first] -= std::min(sizes[key.first], members.size());
      for (const Occurrence at : members) {
        group_of[at.name] = sizes.size();
        distinctions[at.name].own[at.word] = true;
      }
      sizes.push_back(members.size());
    }
    for (const Occurrence at : std::span(place).first(alike.empty() ? 0 : place.size())) {
      distinctions[at.name].in_family[at.word] = true;
    }
  }
  return distinctions;
}

} // namespace ptxres
