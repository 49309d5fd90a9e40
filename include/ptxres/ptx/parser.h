#pragma once

#include "ptxres/ptx/module.h"
#include "ptxres/support/io/source_text.h"

#include <cstdint>
#include <vector>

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

/// The same module again, with the code of just those functions whose ids are marked.
Module parse_code_of(const SourceText& source, const std::vector<bool>& functions);

} // namespace ptxres::ptx
