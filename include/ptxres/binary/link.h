#pragma once

#include "ptxres/model/metric.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

/// What the device link will make of separately compiled code.
namespace ptxres {

/// A function of a relocatable cubin.
struct UnlinkedFunction {
  std::uint64_t registers = 0;
  std::uint64_t frame_bytes = 0;
  std::uint64_t barriers = 0;
  /// The size of its own shared section.
  std::uint64_t shared_bytes = 0;
  /// Whether its code is in another file, or it calls through a pointer.
  bool leaves_file = false;
  /// Whether it uses shared memory that only the link lays out.
  bool awaits_shared_layout = false;
  /// Indices of its callees.
  std::vector<std::size_t> calls;
};

/// For each function, the figures that it will have as a linked kernel: only those that no other
/// file can change. One that can reach another file or a recursion gets none.
std::vector<Figures> figures_after_link(std::span<const UnlinkedFunction> functions);

} // namespace ptxres
