#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// What stays of a kernel's name through the edits that rename it.
struct Lineage {
  /// The name and template arguments without the parameters; for OpenACC and OpenMP, the name
  /// without the line and the file's id.
  std::string family;
  /// The line that was taken out, or 0.
  std::uint64_t line = 0;
  /// What stays when it moves to another namespace, and when its template's arguments change.
  std::string without_scope;
  std::string without_arguments;
  std::string parameters;
  /// The name with no scope, arguments or parameters.
  std::string base;
};

Lineage lineage_of(std::string_view mangled);

/// The identifiers and numbers in a name.
using Vocabulary = std::set<std::string>;
Vocabulary vocabulary_of(std::string_view mangled);

/// The indices of each old name and new one that differ by a word or two, and are nearer to each
/// other than to any name that is left.
std::vector<std::pair<std::size_t, std::size_t>> nearest_names(std::span<const Vocabulary> before,
                                                               std::span<const Vocabulary> after);

/// What stays of a shared library's name from one release to the next: `libcore` for
/// `libcore-1a2b3c4d.so.1`. Empty for any other file.
std::string library_of(std::string_view path);

} // namespace ptxres
