#pragma once

#include <span>
#include <string>

namespace ptxres {

/// The ptxas options that change the layout.
struct LayoutMode {
  /// `-g`, `-Ofc` or `-sanitize`: shared variables and constants are sorted, as a linker would.
  bool sorted = false;
  /// `-g`, which also keeps the functions that no entry reaches.
  bool debug = false;
  /// `-c`: the device link is still to come.
  bool relocatable = false;
  /// `-ewp`: `.extern` variables stay unresolved.
  bool extensible = false;
};

LayoutMode mode_of(std::span<const std::string> ptxas_options);

} // namespace ptxres
