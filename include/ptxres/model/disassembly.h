#pragma once

#include "ptxres/support/error.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

/// A source line, then each line that it was inlined into.
using InlineChain = std::vector<Location>;

struct SassInstruction {
  std::uint64_t offset = 0;
  std::string text;
  InlineChain source;
  std::optional<std::uint64_t> live_registers;
  std::uint64_t spill_store_bytes = 0;
  std::uint64_t spill_load_bytes = 0;
  /// The offsets that it can branch to.
  std::vector<std::uint64_t> targets;
  std::uint64_t loop_depth = 0;
};

struct LineUsage {
  InlineChain source;
  std::uint64_t instructions = 0;
  std::uint64_t spill_store_bytes = 0;
  std::uint64_t spill_load_bytes = 0;
  std::optional<std::uint64_t> peak_live_registers;
  /// The most loops that hold one of its spills.
  std::optional<std::uint64_t> spill_loop_depth;
  /// Its instructions that store to local memory and load from it, less those marked as spills.
  std::uint64_t local_stores = 0;
  std::uint64_t local_loads = 0;
};

/// The instructions of one class and access width, before and after ptxas.
struct MixRow {
  std::string kind;
  /// 0 for instructions that do not access memory.
  std::uint64_t bits = 0;
  std::optional<std::uint64_t> ptx;
  std::uint64_t sass = 0;
};

struct Disassembly {
  std::size_t row = 0;
  std::vector<SassInstruction> instructions;
  /// In source order.
  std::vector<LineUsage> lines;
  std::vector<MixRow> mix;
  std::optional<std::uint64_t> peak_live_registers;
  /// Why that is unknown, if nvdisasm failed to count.
  std::string why_no_live_registers;
  /// The sums over `lines`; unknown where the cubin does not mark its spills.
  std::optional<std::uint64_t> spill_store_bytes;
  std::optional<std::uint64_t> spill_load_bytes;
};

} // namespace ptxres
