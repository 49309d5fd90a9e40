#pragma once

#include "ptxres/model/stored.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

/// How one file's kernels would run on one GPU.
struct FileOnGpu {
  /// These three sum to its kernels.
  std::uint64_t native = 0;
  std::uint64_t jit = 0;
  std::uint64_t no_code = 0;
  /// Both are among the native and the compiled ones.
  std::uint64_t cannot_launch = 0;
  std::uint64_t unknown = 0;
  /// The oldest driver that loads all that the GPU selects. Absent if it selects nothing, or if the
  /// input does not tell.
  std::optional<Version> needs_cuda;
};

struct GpuRow {
  Gpu gpu;
  /// One for each of the matrix's paths.
  std::vector<FileOnGpu> files;
  /// Whether some kernel has no cubin for it, in any file.
  bool lacks_cubin = false;
};

/// The answer of `ptxres gpus`.
struct GpuMatrix {
  std::vector<std::string> paths;
  std::vector<GpuRow> gpus;
  std::vector<StoredBytes> stored;
};

} // namespace ptxres
