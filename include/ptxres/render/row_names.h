#pragma once

#include "ptxres/names/short_names.h"
#include "ptxres/render/sheet.h"

/// Short names for the rows of a report.
namespace ptxres {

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

} // namespace ptxres
