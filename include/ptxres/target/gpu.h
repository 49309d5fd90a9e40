#pragma once

#include "ptxres/target/arch.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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

/// One well-known GPU of each architecture that is in wide use, oldest first.
std::vector<Gpu> well_known_gpus();

/// One form in which a kernel is stored.
struct GpuCode {
  Arch arch;
  bool is_ptx = false;
  /// Whether it is an object's from before the device link, which the driver then links itself.
  bool needs_link = false;
  /// Whether it holds other kernels of the same translation unit, but not this one.
  bool lacks_kernel = false;
  /// The oldest CUDA driver that loads it, if that is known.
  std::optional<Version> needs_cuda;

  bool operator==(const GpuCode&) const = default;
};

/// As nvcc's `code=` spells it: `sm_80` for a cubin, and `compute_80` for PTX.
std::string to_string(const GpuCode& code);

/// The one of `stored` that the GPU's driver takes; null if it can run none. Linked code comes
/// before objects, a cubin before PTX, and then the nearest architecture. A driver makes one choice
/// for a translation unit, and does not try another if that is too new or lacks the kernel.
const GpuCode* code_for(Arch gpu, std::span<const GpuCode> stored);

bool runs_cubin(Arch gpu, Arch cubin);
/// Whether the GPU's driver can compile PTX with this `.target`.
bool runs_ptx(Arch gpu, Arch target);

} // namespace ptxres
