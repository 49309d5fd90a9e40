#pragma once

#include "ptxres/ptx/module.h"

#include <cstdint>
#include <map>
#include <set>

/// Where a kernel's shared memory lies.
namespace ptxres::flow {

/// Stands for the memory that the driver reserves in each block, as if that were a variable.
inline constexpr ptx::VariableId reserved_memory = ptx::none - 1;

struct Placement {
  /// The address of a block's first shared byte.
  std::uint64_t start = 0;
  /// Of each shared variable, from there.
  std::map<ptx::VariableId, std::uint64_t> offsets;
};

/// The number that stands for a variable's address. For a shared variable, it is the real one.
inline std::uint64_t address_of(const Placement& placement, ptx::VariableId variable) {
  constexpr std::uint64_t elsewhere = 1024; // No other address is null.
  const auto placed = placement.offsets.find(variable);
  return placed == placement.offsets.end() ? elsewhere : placement.start + placed->second;
}

struct DynamicMemory {
  Placement placement;
  /// The variables that stand for it. With none, the kernel addresses it by number.
  std::set<ptx::VariableId> arrays;
  /// Where it starts.
  std::uint64_t static_bytes = 0;
  /// False if the link can still move it, so that only sums with its address say where they lead.
  bool is_placed = true;
};

} // namespace ptxres::flow
