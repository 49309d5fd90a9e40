#include "ptxres/join/steps.h"
#include "ptxres/logs/log_figures.h"
#include "ptxres/support/format.h"

#include <algorithm>
#include <unordered_map>

/// Halves that lie in different files. They are paired by name, never by whether they agree.
namespace ptxres {
namespace {

using Logged = std::unordered_multimap<std::string_view, const KernelFacts*>;

/// Whether two measurements are the same in every figure that both have.
bool are_alike(const Measurement& left, const Measurement& right) {
  return std::ranges::all_of(metric_table, [&](const MetricInfo& info) {
    return !left.figures[info.metric] || !right.figures[info.metric] ||
           left.figures[info.metric] == right.figures[info.metric];
  });
}

bool is_given_log(const Evidence& evidence) {
  return !evidence.modules.empty() && evidence.modules.front().role == Role::given_log;
}

/// The different measurements that the log has for the kernel.
std::vector<Measurement> logged_measurements(const KernelFacts& kernel, Arch arch,
                                             const Logged& logged) {
  std::vector<Measurement> found;
  for (auto [entry, end] = logged.equal_range(kernel.name); entry != end; ++entry) {
    const KernelFacts& other = *entry->second;
    if (!other.measured || (other.arch && !selects(arch, *other.arch))) {
      continue;
    }
    Measurement measured = other.arch ? *other.measured : assuming_arch(*other.measured, arch);
    measured.paired_by_name = true;
    if (std::ranges::count(found, measured.figures, &Measurement::figures) == 0) {
      found.push_back(std::move(measured));
    }
  }
  return found;
}

Evidence measured_from_log(Evidence evidence, const Logged& logged, const Request& request) {
  for (std::size_t row = 0; row < evidence.kernels.size(); ++row) {
    KernelFacts& kernel = evidence.kernels[row];
    if (evidence.modules[kernel.module].role != Role::awaits_log || !kernel.arch) {
      continue;
    }
    std::vector<Measurement> found = logged_measurements(kernel, *kernel.arch, logged);
    if (found.size() == 1) {
      kernel.measured = std::move(found.front());
      continue;
    }
    const std::string reason =
        formatted("the log has {} for it on {}",
                  found.empty() ? "no figures" : "several different sets of figures",
                  to_string(*kernel.arch));
    if (found.empty() || request.require_ptxas) {
      evidence.observations.push_back(
          {.rule = request.require_ptxas ? Rule::unknown_figure : Rule::unattributed,
           .message = reason,
           .location = kernel.location,
           .kernel = kernel.name,
           .row = row});
    } else {
      evidence.omissions.push_back({Rule::unattributed, reason, kernel.location, kernel.name});
    }
  }
  return evidence;
}

} // namespace

Evidence with_companion_paired(Evidence evidence) {
  if (evidence.modules.size() < 2 || evidence.modules.back().role != Role::companion) {
    return evidence;
  }
  std::vector<KernelFacts>& kernels = evidence.kernels;
  const auto first_in_cubin =
      std::ranges::find(kernels, evidence.modules.size() - 1, &KernelFacts::module);
  const std::span<KernelFacts> in_ptx(kernels.begin(), first_in_cubin);
  std::unordered_map<std::string_view, const Measurement*> in_cubin;
  for (const KernelFacts& kernel : std::span(first_in_cubin, kernels.end())) {
    in_cubin.emplace(kernel.name, &kernel.measured.value());
  }
  const auto is_in_cubin = [&](const KernelFacts& kernel) {
    return in_cubin.contains(kernel.name) &&
           (!kernel.measured || are_alike(*kernel.measured, *in_cubin.at(kernel.name)));
  };
  if (in_ptx.size() != in_cubin.size() || !std::ranges::all_of(in_ptx, is_in_cubin)) {
    return evidence;
  }
  for (KernelFacts& kernel : in_ptx) {
    const bool unconfirmed = !kernel.measured;
    kernel.measured = *in_cubin.at(kernel.name);
    kernel.measured->paired_by_name = unconfirmed;
  }
  kernels.erase(first_in_cubin, kernels.end());
  const ModuleInfo cubin = std::move(evidence.modules.back());
  evidence.modules.pop_back();
  ModuleInfo& module = evidence.modules.back();
  module.toolchain = cubin.toolchain;
  if (module.artifact && module.artifact->cubin.bytes.empty()) {
    Artifact both = *module.artifact;
    both.cubin = cubin.artifact->cubin;
    module.artifact = std::make_shared<const Artifact>(std::move(both));
  }
  return evidence;
}

std::vector<Evidence> with_log_paired(std::vector<Evidence> all, const Request& request) {
  if (request.log_path.empty()) {
    return all;
  }
  std::vector<KernelFacts> in_log;
  if (const auto log = std::ranges::find_if(all, is_given_log); log != all.end()) {
    in_log = std::exchange(log->kernels, {});
    log->modules.clear();
    for (Finding& finding : log->observations) {
      finding.row.reset();
    }
  }
  Logged logged;
  for (const KernelFacts& kernel : in_log) {
    logged.emplace(kernel.name, &kernel);
  }
  for (Evidence& part : all) {
    part = measured_from_log(std::move(part), logged, request);
  }
  return all;
}

} // namespace ptxres
