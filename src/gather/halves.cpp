#include "ptxres/gather/halves.h"

#include "ptxres/names/demangle.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace ptxres {
namespace {

using Functions = std::unordered_map<std::string_view, const Callee*>;

/// Where functions are compiled on their own, only the PTX says which of them a kernel calls.
Measurement with_callees(Measurement measured, std::span<const Callee> called,
                         const Functions& loose) {
  if (loose.empty()) {
    return measured;
  }
  measured.callee_spills_unknown = false;
  for (const Callee& callee : called) {
    const auto found = loose.find(callee.name);
    if (found != loose.end() &&
        std::ranges::count(measured.callees, callee.name, &Callee::name) == 0) {
      measured.callees.push_back(*found->second);
    }
  }
  return measured;
}

/// The predicted kernels with their measurements, and then those that are only measured.
std::vector<KernelFacts> kernels_of(std::vector<KernelFacts> kernels, Log log,
                                    const ModuleInfo& module, const Selection& selection) {
  std::unordered_map<std::string, std::size_t> predicted;
  for (std::size_t row = 0; row < kernels.size() && !log.kernels.empty(); ++row) {
    predicted.emplace(kernels[row].name, row);
  }
  Functions loose;
  for (const Callee& function : log.loose_functions) {
    loose.emplace(function.name, &function);
  }
  kernels.reserve(log.kernels.size());
  for (MeasuredKernel& measured : log.kernels) {
    if (const auto known = predicted.find(measured.name); known != predicted.end()) {
      KernelFacts& kernel = kernels[known->second];
      kernel.has_other_launches |= measured.launched_by_device;
      kernel.measured = with_callees(std::move(measured.measurement), kernel.callees, loose);
    } else if (selects_kernel(selection, measured.name)) {
      kernels.push_back({.name = measured.name,
                         .demangled = demangle(measured.name),
                         .path = module.origin.path,
                         .arch = module.arch,
                         .internal = measured.internal,
                         .location = {.file = module.origin.path},
                         .bounds = measured.bounds,
                         .measured = std::move(measured.measurement),
                         .has_other_launches = measured.launched_by_device});
    }
  }
  return kernels;
}

/// Ties each finding to its kernel, and drops those about code that is not selected.
std::vector<Finding> tied(std::vector<Finding> findings, const std::vector<KernelFacts>& kernels,
                          const Selection& selection) {
  std::unordered_map<std::string_view, std::size_t> rows;
  std::unordered_set<std::string_view> callees;
  for (std::size_t row = 0; row < kernels.size() && !findings.empty(); ++row) {
    rows.emplace(kernels[row].name, row);
    for (const Callee& callee : kernels[row].callees) {
      callees.insert(callee.name);
    }
  }
  for (Finding& finding : findings) {
    if (const auto row = rows.find(finding.kernel); row != rows.end()) {
      finding.row = row->second;
      finding.location =
          finding.location.line == 0 ? kernels[row->second].location : finding.location;
    }
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return !finding.kernel.empty() && !finding.row && !callees.contains(finding.kernel) &&
           !selects_kernel(selection, finding.kernel);
  });
  return findings;
}

} // namespace

Evidence module_evidence(Halves halves, const GatherOptions& options) {
  ModuleInfo module{.origin = std::move(halves.origin),
                    .arch = halves.arch,
                    .toolchain = std::move(halves.measured.toolchain),
                    .role = halves.role};
  PredictedHalf predicted;
  if (halves.predicted) {
    predicted = std::move(*halves.predicted);
    module.ptx_version = predicted.ptx_version;
    module.ledger = std::move(predicted.ledger);
  }
  if (halves.predicted || !module.toolchain.options.empty()) {
    module.is_debug = predicted.is_debug || is_listed("-g", module.toolchain.options);
  }
  if (options.keep_artifacts) {
    predicted.artifact.cubin = halves.measured.cubin;
    module.artifact = std::make_shared<const Artifact>(std::move(predicted.artifact));
  }
  Log& log = halves.measured.log;
  Evidence evidence{.observations = std::move(log.findings), .omissions = std::move(log.omissions)};
  append_moving(evidence.observations, std::move(predicted.findings));
  append_moving(evidence.omissions, std::move(predicted.omissions));
  evidence.kernels =
      kernels_of(std::move(predicted.kernels), std::move(log), module, options.selection);
  evidence.observations =
      tied(std::move(evidence.observations), evidence.kernels, options.selection);
  for (KernelFacts& kernel : evidence.kernels) {
    kernel.launches = records_of(kernel.name, halves.recordings);
    if (is_from_triton(halves.recordings)) {
      kernel.variant = {.settings = halves.recordings.front().settings};
    }
  }
  module.awaits_link =
      predicted.is_relocatable || std::ranges::any_of(evidence.kernels, is_provisional);
  evidence.modules.push_back(std::move(module));
  return evidence;
}

} // namespace ptxres
