#pragma once

#include "ptxres/target/arch.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ptxres {

struct Gpu {
  /// As the user wrote it.
  std::string label;
  Arch arch;
  /// Unknown for a laptop's part, a slice of a GPU, or a name that stands for several.
  std::optional<std::uint64_t> multiprocessors;
  /// Of its largest model, unless the name says which.
  std::optional<std::uint64_t> memory_bytes;
};

/// `h100`, `RTX 4070 Ti`, or what nvidia-smi prints: `NVIDIA A100-SXM4-80GB`.
std::optional<Gpu> find_gpu(std::string_view name);

/// The name of its best-known GPU; empty if it has none.
std::string typical_gpu(Arch arch);

bool runs_cubin(Arch gpu, Arch cubin);
/// Whether the GPU's driver can compile PTX with this `.target`.
bool runs_ptx(Arch gpu, Arch target);
/// Of two kinds of code that it can run, a driver takes the one with the higher rank.
std::uint64_t driver_rank(Arch code);

} // namespace ptxres
