#pragma once

#include "ptxres/flow/graph.h"

#include <optional>
#include <vector>

namespace ptxres::flow {

struct SlicedBlock {
  /// The steps that matter, without the one that ends the block.
  std::vector<std::uint32_t> steps;
  /// Whether it matters which way threads leave it. If not, they go straight to its `rejoin`.
  bool decides = false;
  /// The registers that are written somewhere and may be read from its start on.
  std::vector<Reg> live;
  /// Whether a wanted effect can come before its end; and whether one can come from its start on.
  bool follows_effect = false;
  bool leads_to_effect = false;
};

/// The part of a program that decides some of its effects: their inputs, and whether they happen.
struct Slice {
  Program program;
  Graph graph;
  std::vector<SlicedBlock> blocks;
  /// For each register, whether several steps write it.
  std::vector<bool> is_rewritten;
  /// Whether a path with none of the slice's accesses is sure to be content with any shared memory.
  /// It is not where a pointer can have come back from memory, or the code asks how much there is.
  bool sees_all_accesses = true;
  /// Whether a shared address goes where it is not followed, and can be accessed from there.
  bool loses_addresses = false;
};

/// Which effects are wanted.
enum class Focus : std::uint8_t {
  /// The accesses that can be to shared memory.
  shared_accesses,
  /// Also those whose address comes from any variable but a global one.
  all_accesses,
  barriers,
  allocations,
};

/// Nothing if the function cannot be decoded, or is too large to follow.
std::optional<Slice> slice_of(const ptx::Module& module, ptx::FunctionId root, Focus focus);

} // namespace ptxres::flow
