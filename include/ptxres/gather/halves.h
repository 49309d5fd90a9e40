#pragma once

#include "ptxres/gather/host_launches.h"
#include "ptxres/gather/readers.h"
#include "ptxres/ptx/module.h"

#include <optional>
#include <string>
#include <vector>

/// The two halves of one module, each made without a look at the other.
namespace ptxres {

/// PTX, parsed. The module's names point into the source's buffer.
struct ParsedPtx {
  ParsedPtx(std::string name, const Buffer& bytes, const GatherOptions& options);

  SourceText source;
  ptx::Module module;
};

/// What PTX is assembled for.
struct Target {
  Arch arch;
  std::vector<std::string> ptxas_options;
};

struct PredictedHalf {
  Version ptx_version;
  ModuleLedger ledger;
  /// The selected ones, in the order of their definitions.
  std::vector<KernelFacts> kernels;
  std::vector<Finding> findings;
  std::vector<Omission> omissions;
  Artifact artifact;
  bool is_relocatable = false;
  bool is_debug = false;
};

/// What a module's own files say of its launches.
struct OwnLaunches {
  /// Its compiler's.
  std::span<const Recording> recordings;
  HostView host;
};

/// `path` is the input that holds the PTX.
PredictedHalf predict(const ParsedPtx& ptx, const std::string& path, const Target& target,
                      const Context& context, const OwnLaunches& own = {});

struct MeasuredHalf {
  Toolchain toolchain;
  Log log;
  Buffer cubin;
};

/// Runs ptxas, if it may run. Without figures, the half has the finding that says why.
MeasuredHalf measure_with_ptxas(const ParsedPtx& ptx, const std::string& path, const Target& target,
                                const Context& context);
/// From a run of ptxas, whoever started it.
MeasuredHalf measured_by(Assembly assembly, Toolchain toolchain, const std::string& path,
                         const ToolOptions& tools);

struct MeasuredCubin {
  Arch arch;
  MeasuredHalf half;
};

/// `file_offset` is for errors.
MeasuredCubin measure_cubin(const Buffer& cubin, std::uint64_t file_offset = 0);

/// One module, whose halves are known to be of one compilation. Either may be missing.
struct Halves {
  Origin origin;
  std::optional<Arch> arch;
  std::optional<PredictedHalf> predicted;
  MeasuredHalf measured;
  std::span<const Recording> recordings;
  Role role = Role::independent;
};

/// The module and its selected kernels.
Evidence module_evidence(Halves halves, const GatherOptions& options);

} // namespace ptxres
