#pragma once

#include "ptxres/gather/gather.h"
#include "ptxres/logs/log.h"

#include <optional>
#include <string>
#include <unordered_map>

/// How each kind of unit becomes evidence. Each function throws if its unit gives nothing at all.
namespace ptxres {

/// What all units of a run share.
struct Context {
  const GatherOptions* options;
  Toolbox* tools;
  /// With `--log`: the architectures that it has for each kernel, which PTX is then accounted for.
  std::optional<std::unordered_multimap<std::string, std::optional<Arch>>> logged_archs;
  /// The kernels of `--launches`, by their `loose_key`.
  std::unordered_multimap<std::string, KernelFacts> profiled;
  /// The tools that one unit may run at once: more than one where there are processors to spare.
  unsigned jobs_per_unit = 1;
};

Evidence evidence_of(const PtxUnit& unit, const Context& context);
/// Without the launches in its host code, which `with_host_launches` adds.
Evidence evidence_of(const BinaryUnit& unit, const Context& context);
Evidence evidence_of(const CompileCommand& unit, const Context& context);
Evidence evidence_of(const LogUnit& unit, const Context& context);
Evidence evidence_of(const PasteUnit& unit, const Context& context);
Evidence evidence_of(const AutotunerUnit& unit, const Context& context);
Evidence evidence_of(const ProfileUnit& unit, const Context& context);
Evidence evidence_of(const SavedReportUnit& unit, const Context& context);

/// A log or a profile that has been read.
Evidence evidence_of(std::vector<Recording> recordings, const std::string& path,
                     const Selection& selection);
Evidence evidence_of(Log log, const std::string& path, const Selection& selection);

} // namespace ptxres
