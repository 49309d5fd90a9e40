#pragma once

#include "ptxres/model/ledger.h"
#include "ptxres/model/measurement.h"
#include "ptxres/support/buffer.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

/// Where a module was found.
struct Origin {
  std::string path;
  /// The archive member that holds it, if any.
  std::string member;
  /// Which of a file's several fatbins it is, from 1; otherwise 0.
  std::size_t fatbin = 0;
};

/// Which part of its file: `a.o`, `fatbin 2`, or empty for the whole.
std::string part_name(const Origin& origin);

/// What a module was made from, for the commands that go on to work with it.
struct Artifact {
  /// Empty where there is none.
  Buffer ptx;
  Buffer cubin;
  std::string ptx_name;
  std::vector<std::string> ptxas_options;
};

/// How a module stands to the other evidence.
enum class Role : std::uint8_t {
  independent,
  /// PTX that takes its measurements from `--log`.
  awaits_log,
  /// A part of `--log`, which gives no rows of its own.
  given_log,
  /// A part of `--launches`, which gives no rows of its own either.
  given_launches,
  /// A cubin that lies beside the PTX of the module before it, under the same name.
  companion,
};

/// One translation unit for one architecture.
struct ModuleInfo {
  Origin origin;
  std::optional<Arch> arch;
  std::optional<Version> ptx_version;
  Toolchain toolchain;
  ModuleLedger ledger;
  Role role = Role::independent;
  /// Whether it is compiled separately, for a device link that is still to come.
  bool awaits_link = false;
  /// Whether it was built with `-G`; nothing if the input does not show.
  std::optional<bool> is_debug;
  /// Kept only on request.
  std::shared_ptr<const Artifact> artifact;
};

} // namespace ptxres
