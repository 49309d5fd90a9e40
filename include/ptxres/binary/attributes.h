#pragma once

#include "ptxres/support/byte_view.h"

#include <cstdint>
#include <vector>

namespace ptxres {

/// The `.nv.info` records that ptxres reads. The format is unofficial, and others are skipped.
enum class AttributeId : std::uint8_t {
  max_threads = 0x05,
  arch_specific = 0x09, // In `.nv.compat`.
  required_threads = 0x10,
  frame_size = 0x11,
  stack_size = 0x12,
  param_size = 0x19,
  call_stack_size = 0x1E,
  register_count = 0x2F,
  cluster_size = 0x3D,
  explicit_cluster = 0x3E,
  max_cluster_size = 0x3F,
  barrier_count = 0x4C,
  tensor_memory_of_one_block = 0x51,
  tensor_memory_of_two_blocks = 0x52,
  register_reallocation = 0x54,
  annotations = 0x55,
};

struct Attribute {
  AttributeId id;
  /// The value of a short record.
  std::uint16_t value = 0;
  /// The content of a long one.
  ByteView payload;
};

std::vector<Attribute> read_attributes(ByteView section);

/// A local store or load that the register allocator added.
struct SpillSite {
  std::uint64_t offset = 0;
  std::uint64_t store_bytes = 0;
  std::uint64_t load_bytes = 0;
};

/// Decodes the instructions that an annotations record marks as spills. Spills to shared memory
/// are left out, as `ptxas -v` leaves them out.
std::vector<SpillSite> read_spill_sites(ByteView annotations, ByteView code, unsigned sm);

} // namespace ptxres
