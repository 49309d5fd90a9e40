#pragma once

#include "ptxres/ptx/module.h"
#include "ptxres/support/source_text.h"

#include <cstdint>

namespace ptxres::ptx {

enum class Detail : std::uint8_t {
  /// What accounting needs. Nothing is allocated per instruction.
  declarations,
  /// Each function's `code` as well.
  instructions,
};

/// Throws a located error at the first fault. Instructions are read only for the symbols in them,
/// so an opcode or ISA version newer than ptxres is no fault.
Module parse(const SourceText& source, Detail detail = Detail::declarations);

} // namespace ptxres::ptx
