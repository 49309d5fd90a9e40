#pragma once

#include "ptxres/support/byte_view.h"

#include <string_view>
#include <vector>

/// Windows's programs, libraries and objects.
namespace ptxres {

struct CoffSection {
  /// Its first eight characters.
  std::string_view name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Coff {
  /// A program or a DLL, rather than an object.
  bool is_linked = false;
  /// An object from `cl /GL`, whose sections are made at the link.
  bool is_opaque = false;
  std::vector<CoffSection> sections;
};

/// Whether the bytes start as a PE file, a COFF object or an entry of an import library.
bool is_coff(std::string_view head);

/// Throws, naming the offset, if the headers are damaged.
Coff read_coff(ByteView file);

} // namespace ptxres
