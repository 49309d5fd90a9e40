#pragma once

#include "ptxres/target/gpu.h"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// The code that is stored for a kernel, which decides the GPUs that can run it.
namespace ptxres {

enum class CodeHolder : std::uint8_t {
  /// It is all the code that there is for its translation unit.
  fatbin,
  /// A cubin or PTX on its own. Other files may hold the same kernel for other GPUs.
  file,
  /// A log, which shows cubins and no PTX.
  log,
  /// A fatbin from before the device link, which the linked file keeps for the driver.
  object,
};
inline constexpr std::array<std::string_view, 4> holder_names{"fatbin", "file", "log", "object"};

struct StoredCode {
  CodeHolder holder = CodeHolder::log;
  /// Empty if it is not known, as in a report of release 1.
  std::vector<GpuCode> code;
  /// For each other object that the kernel's own object needs in a link, its code.
  std::vector<std::vector<GpuCode>> linked_with;
};

/// As `code_for`, but also null where the driver would have to link and cannot.
const GpuCode* code_on(Arch gpu, const StoredCode& stored);
/// "sm_80, compute_80", without those that lack the kernel.
std::string code_names(const StoredCode& stored);
/// Adds what `stored` lacks of `more`.
void add_code(StoredCode& stored, const StoredCode& more);

/// A kernel and its code, with no figures.
struct ListedKernel {
  std::string name;
  std::string path;
  /// As `part_name` gives it.
  std::string part;
  StoredCode stored;
};

/// What the driver's link needs to know of one `CodeHolder::object`.
struct LinkObject {
  std::string path;
  std::vector<GpuCode> code;
  std::vector<std::string> kernels;
  std::vector<std::string> defined;
  std::vector<std::string> undefined;
};

/// The entries of one kind and architecture in one file.
struct StoredBytes {
  std::string path;
  Arch arch;
  /// `cubin`, `ptx` or `lto`.
  std::string_view kind;
  std::uint64_t entries = 1;
  std::uint64_t bytes = 0;
  std::uint64_t inflated_bytes = 0;
};

} // namespace ptxres
