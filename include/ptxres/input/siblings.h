#pragma once

#include "ptxres/input/member.h"
#include "ptxres/support/io/source_text.h"

#include <optional>
#include <string>

namespace ptxres {

/// The other files of one compilation, which lie side by side under one stem. Paths are empty for
/// those that are not there.
struct Siblings {
  FileRef ptx;
  FileRef cubin;
  std::string metadata;
  /// From the metadata.
  std::vector<Recording> recordings;
  /// The same for each file of the set, and empty for a file that stands alone.
  std::string claim;
};

/// A file that was named has sibling code only in a Triton cache. Throws if the metadata is
/// damaged.
Siblings siblings_of(const Candidate& candidate);

/// The same for any two files that can be siblings, and empty for a file that can have none.
std::string sibling_key(std::string_view path);

} // namespace ptxres
