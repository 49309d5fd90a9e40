#pragma once

#include "ptxres/model/ledger.h"
#include "ptxres/ptx/module.h"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ptxres {

/// Builds a layout from offset 0 upwards.
class Packer {
public:
  /// `variables` is how many to make room for.
  Packer(const ptx::Module& module, const SourceText& source, std::size_t variables = 0)
      : module_(&module), source_(&source) {
    layout_.reserve(variables + (variables / 3)); // Some are followed by padding.
  }

  /// Pads to the variable's alignment, counted from `origin` bytes before offset 0, and adds it.
  /// The slot lasts until the next call. Throws at the variable if the total overflows.
  Slot& add(ptx::VariableId id, std::uint64_t origin = 0);
  /// Adds bytes that are no variable, unless there are none.
  void add_filler(SlotKind kind, std::uint64_t size, std::string reason = {});

  [[nodiscard]] std::uint64_t size() const { return size_of(layout_); }
  Layout take() { return std::move(layout_); }

private:
  const ptx::Module* module_;
  const SourceText* source_;
  Layout layout_;
};

/// Where these variables end when packed in this order from `start`. Saturates.
std::uint64_t packed_size(const ptx::Module& module, std::span<const ptx::VariableId> variables,
                          std::uint64_t start = 0);

/// Falling alignment, then rising size: the linker's order. Ties fall as in its own sort of the
/// variables in the order given.
void sort_as_linker(const ptx::Module& module, std::vector<ptx::VariableId>& variables);
/// Falling alignment, then rising tail padding: the order of a stack frame, which wastes little.
void sort_tightly(const ptx::Module& module, std::vector<ptx::VariableId>& variables);

} // namespace ptxres
