#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ptxres {

/// What stays of a kernel's name through the edits that rename it.
struct Lineage {
  /// The name and template arguments without the parameters; for OpenACC and OpenMP, the name
  /// without the line and the file's id.
  std::string family;
  /// The line that was taken out, or 0.
  std::uint64_t line = 0;
};

Lineage lineage_of(std::string_view mangled);

} // namespace ptxres
