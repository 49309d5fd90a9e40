#pragma once

#include "ptxres/model/finding.h"
#include "ptxres/support/buffer.h"
#include "ptxres/tools/ptxas.h"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

struct CompileCommand {
  /// The source file, as reports name it.
  std::string path;
  /// The nvcc that a compile database names; empty for whichever is installed.
  std::string compiler;
  /// From `expand_nvcc_flags`, with the source file among them.
  std::vector<std::string> flags;
  /// Where it runs; here, if empty.
  std::string directory;
  /// From `nvcc_environment`.
  std::vector<std::string> environment;
};

/// The PTX that nvcc made for one architecture, and what its ptxas made of that.
struct CompiledTarget {
  /// Names the PTX in messages, since its file is gone.
  std::string name;
  Buffer ptx;
  std::vector<std::string> ptxas_options;
  /// Both are missing for a target that is PTX alone.
  std::optional<Arch> arch;
  std::optional<Assembly> assembly;
};

struct Compilation {
  std::vector<CompiledTarget> targets;
  /// The host object, if it was asked for and compiles.
  Buffer object;
  /// Otherwise, the fatbin that it would hold, if the device code compiles.
  Buffer fatbin;
  /// Tile kernels, which have no PTX; empty without any.
  Buffer tile_fatbin;
  std::vector<Finding> findings;
  std::vector<Omission> omissions;
};

/// Compiles the device code, and if asked the host code, writing only to a temporary folder.
Compilation compile(const CompileCommand& command, const std::string& nvcc,
                    std::chrono::duration<double> time_limit, bool with_host_code);

} // namespace ptxres
