#pragma once

#include "ptxres/support/source_text.h"

#include <cstddef>
#include <string_view>
#include <vector>

namespace ptxres {

struct Stretch {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// How a long array can be taken out of a JSON text. If the text is valid, so is each element, and
/// so is the text without the cut.
struct JsonOutline {
  /// All but the array's last two, which stay so that a stray comma is still an error.
  std::vector<Stretch> elements;
  /// Those elements and their commas.
  Stretch cut;
};

/// Outlines the array that is the root's member `key`; nothing if `key` is empty. It first holds
/// the text to the limits on size, nesting and values, since the parser would build all that it
/// met.
JsonOutline outline_json(const SourceText& source, std::string_view key);

} // namespace ptxres
