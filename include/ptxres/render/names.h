#pragma once

#include "ptxres/model/report.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// Printable names of at most `width` columns, different wherever the demangled names are. Return
/// types go, and parameters unless they tell overloads apart. Where that is not enough, so do
/// namespaces and the template arguments that instantiations have in common.
std::vector<std::string> short_names(std::span<const std::string_view> demangled,
                                     std::size_t width);

std::vector<std::string> short_names(std::span<const Kernel* const> kernels, std::size_t width);

/// One function's name for a sentence.
std::string short_name(std::string_view mangled, std::size_t width = 60);

} // namespace ptxres
