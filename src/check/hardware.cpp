#include "ptxres/check/rules.h"
#include "ptxres/join/bounds.h"
#include "ptxres/join/launch.h"
#include "ptxres/names/demangle.h"
#include "ptxres/policy/advice.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <map>
#include <set>

namespace ptxres {
namespace {

/// The parameter limit applies to the list packed from 0, wherever the target then puts it.
std::uint64_t packed_from_zero(const Layout& params) {
  std::uint64_t size = 0;
  for (const Slot& slot : params) {
    size = slot.kind == SlotKind::variable ? saturating_add(round_up(size, slot.align), slot.size)
                                           : size;
  }
  return size;
}

std::optional<Finding> breach(const Report& report, std::size_t row, Metric metric, Rule rule,
                              std::string_view what) {
  const Kernel& kernel = report.kernels[row];
  const Layout* const layout = layout_behind(report, kernel, metric);
  const Bound figure = metric == Metric::param_bytes && layout != nullptr
                           ? exactly(packed_from_zero(*layout))
                           : bound_of(kernel, metric);
  const std::optional<std::uint64_t> limit = kernel.limits[metric];
  if (!limit || outcome_of(figure, *limit) < Outcome::likely_over) {
    return std::nullopt;
  }
  const std::uint64_t value = figure.likely.value_or(figure.least);
  Finding finding = finding_at(report, row, rule,
                               formatted("{} is {} bytes, over the {} limit of {} by {}", what,
                                         value, *limit, arch_label(kernel.arch), value - *limit));
  if (layout != nullptr) {
    finding.message += ": " + describe_sum(*layout);
  }
  const std::optional<std::uint64_t> with_opt_in = kernel.limits[Metric::total_shared_bytes];
  if (metric != Metric::shared_bytes) {
    finding.message += way_out(rule, value, *limit);
  } else if (with_opt_in >= value || !with_opt_in) {
    finding.message +=
        way_out(rule, value, *limit) +
        (with_opt_in ? formatted("; dynamic shared memory can reach {}", *with_opt_in) : "");
  } else {
    finding.message += "; make the arrays smaller";
  }
  finding.metric = metric;
  finding.value = value;
  finding.limit = limit;
  return finding;
}

/// A launch that gives less than the kernel must touch.
std::optional<Finding> too_small_finding(const Report& report, std::size_t row) {
  const Kernel& kernel = report.kernels[row];
  const Inference* const inference = inference_of(kernel);
  if (inference == nullptr) {
    return std::nullopt;
  }
  for (const SizedLaunch& launch : sized_launches(kernel, kernel)) {
    const auto known =
        std::ranges::find(inference->sizes, launch.settings.block, &BlockSizes::block);
    const std::uint64_t needed = known != inference->sizes.end()
                                     ? known->least
                                     : kernel.usage[Metric::dynamic_shared_min_bytes].value_or(0);
    const std::uint64_t size = launch.settings.dynamic_shared_bytes.value_or(needed);
    // With no memory at all, the launch may be one that returns before it needs any.
    if (size < needed && launch.dynamic.most.value_or(needed) < needed &&
        (size != 0 || !inference->is_conditional)) {
      Finding finding = finding_at(
          report, row, Rule::dynamic_too_small,
          formatted(
              "the launch gives {} bytes of dynamic shared memory, and the kernel touches {}{}",
              size, needed, furthest_access(kernel)));
      finding.metric = Metric::dynamic_shared_bytes;
      finding.value = needed;
      finding.limit = size;
      return finding;
    }
  }
  return std::nullopt;
}

std::string place_of_launch(const Kernel& kernel) {
  return kernel.launch.value().gpu.empty() ? arch_label(kernel.arch) : kernel.launch->gpu;
}

/// For a kernel that launches with the least dynamic memory that it can have.
std::optional<Finding> likely_refusal(const Report& report, std::size_t row) {
  const Kernel& kernel = report.kernels[row];
  if (kernel.occupancy.likely != 0) {
    return std::nullopt;
  }
  Finding finding = finding_at(
      report, row, Rule::likely_cannot_launch,
      formatted("likely cannot launch on {}: at its likely size, {}{}; --dynamic-smem or "
                "--launches gives the real size",
                place_of_launch(kernel), join(worst_launch(kernel).likely.value().obstacles, "; "),
                furthest_access(kernel)));
  finding.metric = Metric::total_shared_bytes;
  finding.value = bound_of(kernel, Metric::total_shared_bytes).likely;
  finding.limit = kernel.limits[Metric::total_shared_bytes];
  return finding;
}

/// For each run of an autotuner, the settings of the candidates that launch.
using Viable = std::map<std::string, std::set<Settings>>;

Viable viable_candidates(const Report& report) {
  Viable viable;
  for (const Kernel& kernel : report.kernels) {
    if (kernel.variant && kernel.launch && kernel.launch->launches()) {
      viable[contest_of(kernel)].insert(kernel.variant->settings);
    }
  }
  return viable;
}

/// For a kernel that does not launch. One that hangs would stop the autotuner too. Where no file
/// names the winner, only a rival with other settings shows that there was a contest.
bool is_loser(const Kernel& kernel, const Viable& viable) {
  if (!kernel.variant || kernel.launch.value().hangs) {
    return false;
  }
  const auto rivals = viable.find(contest_of(kernel));
  return !kernel.variant->chosen.value_or(rivals == viable.end() ||
                                          rivals->second == std::set{kernel.variant->settings});
}

/// The files and names of the kernels that host code launches, and that some build can launch.
using Launchable = std::set<std::pair<std::string_view, std::string_view>>;

Launchable launchable_from_host(const Report& report) {
  Launchable launchable;
  for (const Kernel& kernel : report.kernels) {
    if (kernel.host && !kernel.launches.empty() && kernel.launch && kernel.launch->launches()) {
      launchable.emplace(kernel.path, kernel.name);
    }
  }
  return launchable;
}

/// For a build that does not launch. A program can ask the GPU first, and use another kernel there.
bool may_be_for_other_gpus(const Kernel& kernel, const Launchable& launchable) {
  return kernel.gpus.empty() && !has_run(kernel) && kernel.settings == LaunchSettings() &&
         !kernel.launch.value().hangs && launchable.contains({kernel.path, kernel.name});
}

} // namespace

/// The order of the calls is not known, so only a launch above every opt-in is sure to fail.
std::optional<Finding> missing_opt_in(const Report& report, std::size_t row) {
  const Kernel& kernel = report.kernels[row];
  if (!kernel.host || kernel.host->gap != LaunchGap::none || !kernel.host->opt_in_bytes ||
      !kernel.launch || !kernel.launch->launches()) {
    return std::nullopt;
  }
  const std::uint64_t fixed = bound_of(kernel, Metric::shared_bytes).least;
  const std::uint64_t by_default =
      kernel.host->default_limit_may_apply
          ? default_shared_limit - std::min<std::uint64_t>(fixed, default_shared_limit)
          : 0;
  const std::uint64_t allowed = std::max(*kernel.host->opt_in_bytes, by_default);
  std::uint64_t asked = 0;
  for (const LaunchRecord& record : kernel.launches) {
    asked = record.source == Recorder::host
                ? std::max(asked, record.dynamic_shared_bytes.value_or(0))
                : asked;
  }
  if (asked <= allowed) {
    return std::nullopt;
  }
  Finding finding = finding_at(
      report, row, Rule::missing_opt_in,
      formatted("a launch asks for {0} bytes of dynamic shared memory, and {1}; before it, call "
                "cudaFuncSetAttribute({2}, cudaFuncAttributeMaxDynamicSharedMemorySize, {0})",
                asked,
                allowed == by_default ? formatted("gets {} without an opt-in", allowed)
                                      : formatted("the program opts in to {}", allowed),
                bare_name(kernel.name)));
  finding.metric = Metric::dynamic_shared_bytes;
  finding.value = asked;
  finding.limit = allowed;
  return finding;
}

std::vector<Finding> hardware_findings(const Report& report) {
  std::vector<Finding> found;
  std::set<std::size_t> modules_over;
  const Viable viable = viable_candidates(report);
  const Launchable launchable = launchable_from_host(report);
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    const Kernel& kernel = report.kernels[row];
    const std::optional<Finding> shared =
        breach(report, row, Metric::shared_bytes, Rule::shared_limit, "static shared memory");
    std::optional<Finding> constants =
        modules_over.contains(kernel.module)
            ? std::nullopt
            : breach(report, row, Metric::const_bytes, Rule::const_limit,
                     "the module's constant memory");
    if (constants) {
      modules_over.insert(kernel.module);
    }
    for (const std::optional<Finding>& finding :
         {shared, breach(report, row, Metric::param_bytes, Rule::param_limit, "the parameter list"),
          constants, too_small_finding(report, row), likely_refusal(report, row),
          missing_opt_in(report, row)}) {
      if (finding) {
        found.push_back(*finding);
      }
    }
    if (kernel.launch && !kernel.launch->launches() && !shared) {
      Finding finding =
          finding_at(report, row, kernel.launch->hangs ? Rule::register_pool : Rule::launch,
                     formatted("{} on {}: {}", kernel.launch->hangs ? "hangs" : "cannot launch",
                               place_of_launch(kernel), join(kernel.launch->obstacles, "; ")));
      if (kernel.usage[Metric::total_shared_bytes] > kernel.limits[Metric::total_shared_bytes]) {
        finding.metric = Metric::total_shared_bytes;
        finding.value = kernel.usage[Metric::total_shared_bytes];
        finding.limit = kernel.limits[Metric::total_shared_bytes];
      }
      if (is_loser(kernel, viable)) {
        finding.severity = Severity::note;
        finding.message += "; the autotuner skips such a candidate";
      } else if (may_be_for_other_gpus(kernel, launchable)) {
        finding.severity = Severity::warning;
        finding.message += "; the program may use it only on other GPUs, and --arch with a GPU's "
                           "name makes this an error";
      }
      found.push_back(std::move(finding));
    }
  }
  return found;
}

} // namespace ptxres
