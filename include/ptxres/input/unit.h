#pragma once

#include "ptxres/binary/fatbin.h"
#include "ptxres/model/finding.h"
#include "ptxres/support/file.h"
#include "ptxres/target/occupancy.h"
#include "ptxres/toolchain/nvcc.h"

#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace ptxres {

/// A file to be read when its turn comes. A pipe cannot wait, so its bytes are here already.
struct FileRef {
  std::string path;
  std::optional<Buffer> bytes;
  std::uint64_t size = 0;
};

inline Buffer load(const FileRef& file) { return file.bytes ? *file.bytes : read_file(file.path); }

/// What Triton's JSON says of the launch.
struct TritonLaunch {
  std::uint64_t dynamic_shared_bytes = 0;
  Block block;
};

struct PtxUnit {
  FileRef file;
  /// Nothing for the file's own target.
  std::optional<Arch> arch;
  /// A cubin that was made from it, if one lies beside it.
  std::string cubin_path;
  std::optional<TritonLaunch> triton;
};

struct LogUnit {
  std::string path;
  /// Set for a pipe, which cannot be opened again.
  std::shared_ptr<InputFile> pipe;
  /// Whether it was found in a directory, where a log of something else is no error.
  bool discovered = false;
};

struct BinaryUnit {
  std::string path;
  Buffer file;
  Fatbin fatbin;
  /// Names the fatbin within its file; empty if it is the only one.
  std::string member;
  std::optional<TritonLaunch> triton;
};

struct SavedReportUnit {
  FileRef file;
};

/// One piece of work that depends on no other. A `Finding` stands for an input that gave no work.
using Unit = std::variant<PtxUnit, LogUnit, BinaryUnit, CompileCommand, SavedReportUnit, Finding>;

} // namespace ptxres
