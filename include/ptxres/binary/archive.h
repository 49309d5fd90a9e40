#pragma once

#include "ptxres/support/byte_view.h"

#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

inline constexpr std::string_view archive_magic = "!<arch>\n";
inline constexpr std::string_view thin_archive_magic = "!<thin>\n";

struct ArchiveMember {
  std::string name;
  /// As much as the file holds; nothing in a thin archive, where the name is a path.
  ByteView content;
};

struct Archive {
  /// Without the archive's own tables of symbols and names.
  std::vector<ArchiveMember> members;
  /// Why the members end early; empty if they do not.
  std::string damage;
};

/// Reads GNU's, BSD's and thin `ar` archives.
Archive read_archive(ByteView bytes);

} // namespace ptxres
