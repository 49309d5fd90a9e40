#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// A C++ name's arguments as a tree of words, so that some can be shown and the rest left out.
namespace ptxres {

struct Word {
  static constexpr std::uint32_t root = ~std::uint32_t{0};

  std::string_view text;
  /// The word whose brackets hold it.
  std::uint32_t parent = root;
  std::uint32_t depth = 0;
  /// Which of the arguments in those brackets it is in.
  std::uint32_t argument = 0;
  /// Which word of that argument it is, as `::type` is the second of `A<int>::type`.
  std::uint32_t piece = 0;
  /// Whether those brackets are round.
  bool is_parameter = false;
};

/// The words of `<A<1, 2>, 3>(int)`, in their order.
std::vector<Word> words_of(std::string_view brackets);

/// The marked words in their brackets, with `..` for each run of the others. Parameters are left
/// out altogether if none is marked.
std::string spelling_of(std::span<const Word> words, const std::vector<bool>& marked);

struct Distinction {
  /// The words at each place where a family of names must be compared to tell them all apart.
  std::vector<bool> in_family;
  /// Of those, the words that this name needs.
  std::vector<bool> own;
};

/// One for each name. Words are compared by their place in the tree, earlier places first.
std::vector<Distinction> distinctions_of(std::span<const std::vector<Word>> names);

} // namespace ptxres
