#pragma once

#include "ptxres/render/sheet.h"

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
/// Each is followed by its `row_labels`, and differs from the `others` too.
std::vector<std::string> short_names(std::span<const Kernel* const> kernels, std::size_t width,
                                     std::span<const Kernel> others = {});
/// For some of a sheet's rows.
std::vector<std::string> row_names(const Sheet& sheet, std::span<const Kernel* const> rows,
                                   std::size_t width);

/// What tells apart kernels of one name. For an autotuner's candidate, that is the settings in
/// which it differs, and whether it was chosen. For a copy, it is the number in its id.
/// Each differs from the `others` too.
std::vector<std::string> row_labels(std::span<const Kernel* const> labelled,
                                    std::span<const Kernel> others);

/// One function's name for a sentence.
std::string short_name(std::string_view mangled, std::size_t width = 60);

} // namespace ptxres
