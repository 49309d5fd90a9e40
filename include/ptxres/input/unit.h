#pragma once

#include "ptxres/binary/fatbin.h"
#include "ptxres/input/host_code.h"
#include "ptxres/model/kernel.h"
#include "ptxres/model/module_info.h"
#include "ptxres/model/omission.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/tools/nvcc.h"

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

struct PtxUnit {
  FileRef file;
  /// Nothing for the file's own target.
  std::optional<Arch> arch;
  /// The cubin of the same name beside it, if there is one.
  FileRef cubin;
  /// From its compiler's metadata. Triton's also vouches for the cubin.
  std::vector<Recording> recordings;
  /// Those that it is known to have been built with.
  std::vector<std::string> ptxas_options;
};

/// A post, or cuobjdump's output: text that can hold PTX and figures both.
struct PasteUnit {
  FileRef file;
};

struct AutotunerUnit {
  FileRef file;
};

/// A zip, a tar or a compressed file. An `Unpacker` turns it into other units.
struct ContainerUnit {
  std::string path;
  Buffer file;
  bool is_named = true;
  /// As in its `Member`.
  std::size_t depth = 0;
  bool is_chosen = false;
};

struct LogUnit {
  std::string path;
  /// Set for a pipe, which cannot be opened again.
  std::shared_ptr<InputFile> pipe;
  /// Whether it was found in a directory, where a log of something else is no error.
  bool found = false;
  /// Whether it is `--log`, of which only the toolchain's lines count.
  bool measures_only = false;
};

struct BinaryUnit {
  Origin origin;
  /// The whole file, which the fatbin's views point into.
  Buffer file;
  Fatbin fatbin;
  std::vector<Recording> recordings;
  /// Null unless it is in a program, a library or an object.
  std::shared_ptr<HostCode> host;
};

struct ProfileUnit {
  std::string path;
  /// Set for a pipe, which cannot be opened again.
  std::shared_ptr<InputFile> pipe;
  /// Whether it is `--launches`, whose kernels take their static sizes from their code.
  bool launches_only = false;
};

struct SavedReportUnit {
  FileRef file;
};

/// One piece of work that depends on no other. A `Finding` or an `Omission` stands for an input
/// that gave no work.
using Unit = std::variant<PtxUnit, LogUnit, BinaryUnit, CompileCommand, SavedReportUnit,
                          ProfileUnit, PasteUnit, AutotunerUnit, ContainerUnit, Finding, Omission>;

} // namespace ptxres
