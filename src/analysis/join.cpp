#include "ptxres/analysis/join.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"

#include <algorithm>
#include <unordered_map>

namespace ptxres {
namespace {

constexpr std::string_view unexplained = "unexplained";

struct Cause {
  std::string_view name;
  std::string_view message;
};

std::optional<Cause> stack_cause(const Kernel& kernel, const Measurement& measured, bool grew) {
  if (measured.lmem_bytes > 0 && !grew) {
    return Cause{"no-abi",
                 "without the ABI there is no stack frame, and ptxas reports the locals as lmem"};
  }
  if (!grew) {
    return Cause{"promoted", "ptxas kept some locals in registers, or found no use for them"};
  }
  if (kernel.usage[Metric::spill_store_bytes] > 0 || kernel.usage[Metric::spill_load_bytes] > 0) {
    return Cause{"spills", "registers that did not fit are spilled to the stack"};
  }
  if (!kernel.callees.empty()) {
    return Cause{"calls", "calls need room for their arguments and for saved registers"};
  }
  return std::nullopt;
}

Cause cause_of(const Kernel& kernel, const Ledger& ledger, const Measurement& measured,
               Metric metric, bool grew) {
  if (metric == Metric::shared_bytes && ledger.spills_to_shared && grew) {
    return {"smem-spilling", "enable_smem_spilling lets ptxas spill registers to shared memory"};
  }
  if (metric == Metric::barriers && !grew) {
    return {"optimised",
            "ptxas counts barriers after it has folded constants and removed dead code"};
  }
  if (metric != Metric::param_bytes && measured.provisional) {
    return {"separate-compilation",
            "before the device link, ptxas counts only what the kernel itself declares"};
  }
  if (metric != Metric::param_bytes && measured.source == Source::nvlink) {
    return {"separate-compilation",
            "the device link adds other modules' code and lays memory out anew"};
  }
  if (info_of(metric).gated_as == Metric::stack_bytes) {
    if (const std::optional<Cause> cause = stack_cause(kernel, measured, grew)) {
      return *cause;
    }
  } else if (metric == Metric::shared_bytes && ledger.estimates.has(metric)) {
    return {"debug-layout",
            "in debug code, a variable that kernels share has one offset in all of them"};
  } else if (metric == Metric::cmem0_bytes && ledger.estimates.has(metric)) {
    return {"texture-slots", "ptxas decides how many handles the textures and samplers need"};
  }
  return {unexplained, "no known rule accounts for it"};
}

std::vector<Difference> differences_of(const Kernel& kernel) {
  std::vector<Difference> differences;
  if (!kernel.predicted || !kernel.measured) {
    return differences;
  }
  for (const MetricInfo& info : metric_table) {
    const std::optional<std::uint64_t> predicted = kernel.predicted->figures[info.metric];
    const std::optional<std::uint64_t> measured = kernel.measured->figures[info.metric];
    if (predicted && measured && predicted != measured) {
      const Cause cause =
          cause_of(kernel, *kernel.predicted, *kernel.measured, info.metric, measured > predicted);
      differences.push_back({info.metric, signed_difference(*measured, *predicted),
                             std::string(cause.name), std::string(cause.message)});
    }
  }
  return differences;
}

void merge_callees(std::vector<Callee>& callees, const std::vector<Callee>& measured_callees) {
  if (measured_callees.empty()) {
    return;
  }
  std::unordered_map<std::string, std::size_t> index;
  for (std::size_t i = 0; i < callees.size(); ++i) {
    index.emplace(callees[i].name, i);
  }
  for (Callee measured : measured_callees) {
    if (const auto known = index.find(measured.name); known != index.end()) {
      measured.local_bytes = callees[known->second].local_bytes;
      callees[known->second] = std::move(measured);
    } else {
      callees.push_back(std::move(measured));
    }
  }
}

void add_callees_and_bounds(Kernel& kernel, const Measurement& measured) {
  std::uint64_t largest_frame = 0;
  for (const Callee& callee : measured.callees) {
    for (const auto& [metric, bytes] :
         {std::pair(Metric::spill_store_bytes, callee.spill_store_bytes),
          std::pair(Metric::spill_load_bytes, callee.spill_load_bytes)}) {
      if (const std::optional<std::uint64_t> sum = kernel.usage[metric]) {
        kernel.usage.set(metric, saturating_add(*sum, bytes.value_or(0)));
      }
    }
    largest_frame = std::max(largest_frame, callee.frame_bytes.value_or(0));
  }
  // Old releases print no cumulative size, and new ones leave a recursive callee out of it.
  // A cubin can give a callee the frame that it shares with its kernel.
  const std::uint64_t own_frame =
      measured.source == Source::cubin ? 0 : measured.figures[Metric::frame_bytes].value_or(0);
  if (const std::optional<std::uint64_t> stack = measured.figures[Metric::stack_bytes];
      stack && *stack < saturating_add(own_frame, largest_frame)) {
    kernel.lower_bounds.add(Metric::stack_bytes);
  }
  if (measured.callee_spills_unknown || measured.provisional) {
    kernel.lower_bounds.add(Metric::spill_store_bytes);
    kernel.lower_bounds.add(Metric::spill_load_bytes);
  }
  if (measured.provisional) {
    for (const Metric metric :
         {Metric::shared_bytes, Metric::const_bytes, Metric::global_bytes, Metric::registers,
          Metric::barriers, Metric::stack_bytes, Metric::code_bytes}) {
      kernel.lower_bounds.add(metric);
    }
  }
}

} // namespace

void reconcile(Kernel& kernel) {
  kernel.usage = kernel.measured ? kernel.measured->figures : Figures();
  kernel.lower_bounds = {};
  if (kernel.measured) {
    merge_callees(kernel.callees, kernel.measured->callees);
    add_callees_and_bounds(kernel, *kernel.measured);
  }
  if (kernel.predicted) {
    kernel.usage.fill_from(kernel.predicted->figures);
  }
  if ((kernel.predicted && !kernel.predicted->unbounded_stack.empty()) ||
      (kernel.measured && kernel.measured->unbounded_stack)) {
    kernel.usage.set(Metric::stack_bytes, std::nullopt);
  }
  for (const MetricInfo& info : metric_table) {
    if (!kernel.usage[info.metric]) {
      kernel.lower_bounds.remove(info.metric);
    }
  }
  set_dynamic_shared(kernel, kernel.usage[Metric::dynamic_shared_bytes]);
  kernel.differences = differences_of(kernel);
}

Figures limits_for(const Kernel& kernel, const ModuleInfo& module) {
  Figures limits;
  limits.set(Metric::const_bytes, user_const_limit);
  if (!kernel.arch) {
    return limits;
  }
  const ArchTraits& traits = traits_of(*kernel.arch);
  std::uint64_t shared = static_shared_limit(*kernel.arch, parse_version(module.toolchain.version));
  // A log does not name its release, and some releases allow more. What one let through counts
  // against the hardware's own limit.
  if (kernel.measured && kernel.measured->source != Source::ptxas &&
      kernel.usage[Metric::shared_bytes] > shared) {
    shared = std::max<std::uint64_t>(shared, traits.shared_per_block);
  }
  limits.set(Metric::shared_bytes, shared);
  limits.set(Metric::total_shared_bytes, traits.shared_per_block);
  limits.set(Metric::param_bytes,
             param_limit(*kernel.arch, kernel.target.value_or(*kernel.arch), module.ptx_version));
  limits.set(Metric::registers, traits.registers_per_thread);
  return limits;
}

void add_row_findings(Report& report, std::size_t row) {
  const Kernel& kernel = report.kernels[row];
  const std::string why = kernel.predicted ? kernel.predicted->unbounded_stack : "";
  if (!why.empty() || (kernel.measured && kernel.measured->unbounded_stack)) {
    Finding finding = finding_at(
        report, row, Rule::unbounded_stack,
        why.empty()
            ? "the toolchain could not determine the stack's size"
            : formatted(
                  "the stack has no bound, because {}; the toolchain's figure leaves that out",
                  why));
    finding.metric = Metric::stack_bytes;
    report.findings.push_back(std::move(finding));
  }
  for (const Difference& difference : kernel.differences) {
    if (difference.cause == unexplained && kernel.predicted &&
        !kernel.predicted->estimates.has(difference.metric)) {
      Finding finding = finding_at(
          report, row, Rule::prediction_mismatch,
          formatted("{} is predicted as {} but measured as {}, and no known rule explains the gap",
                    info_of(difference.metric).name,
                    predicted_figure(kernel, difference.metric).value_or(0),
                    measured_figure(kernel, difference.metric).value_or(0)));
      finding.metric = difference.metric;
      report.findings.push_back(std::move(finding));
    }
  }
}

} // namespace ptxres
