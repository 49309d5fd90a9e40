#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// A name as it is shown: `stem` and then `arguments`.
struct ShortName {
  /// The function or the template.
  std::string stem;
  /// What tells it from the others with that stem. `..` marks what is left out.
  std::string arguments;
  /// Whether there are such others.
  bool has_relatives = false;
};

enum class Stems : std::uint8_t { inline_with_arguments, in_headings };

/// Printable names that differ wherever the demangled names do. Return types go, and parameters
/// unless they tell overloads apart. Where a name would be wider than `width`, so do namespaces and
/// then the arguments that tell nothing apart. No word is cut, so a name can still be wider.
std::vector<ShortName> shortened(std::span<const std::string_view> demangled, std::size_t width,
                                 Stems stems);

std::vector<std::string> short_names(std::span<const std::string_view> demangled,
                                     std::size_t width);

/// One function's name for a sentence.
std::string short_name(std::string_view mangled, std::size_t width = 60);

} // namespace ptxres
