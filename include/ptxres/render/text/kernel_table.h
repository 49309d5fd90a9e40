#pragma once

#include "ptxres/render/sheet.h"
#include "ptxres/render/text/marks.h"
#include "ptxres/render/text/terminal.h"

#include <span>

namespace ptxres {

enum class RowOrder : std::uint8_t {
  /// A template's instantiations stand under one heading, and a kernel's architectures together.
  grouped,
  /// One line for each row, in its place.
  as_given,
};

/// The hardware's limit, if the kernel uses at least 1% of it. The table shows no smaller share.
std::optional<std::uint64_t> notable_limit(const Kernel& kernel, Metric metric);

/// The report's table for these rows, and a line on the columns that it leaves out.
void write_kernel_table(Output& out, const Terminal& terminal, const Sheet& sheet,
                        std::span<const Kernel* const> rows, RowOrder order, Legend& legend);

} // namespace ptxres
