#include "ptxres/join/assess.h"

#include "ptxres/join/bounds.h"
#include "ptxres/support/arithmetic.h"

#include <algorithm>

namespace ptxres {
namespace {

struct Cause {
  std::string_view name;
  std::string_view message;
};

std::optional<Cause> stack_cause(const KernelFacts& kernel, const Figures& usage,
                                 const Measurement& measured, bool grew) {
  if (measured.lmem_bytes > 0 && !grew) {
    return Cause{"no-abi",
                 "without the ABI there is no stack frame, and ptxas reports the locals as lmem"};
  }
  if (!grew) {
    return Cause{"promoted", "ptxas kept some locals in registers, or found no use for them"};
  }
  if (usage[Metric::spill_store_bytes] > 0 || usage[Metric::spill_load_bytes] > 0) {
    return Cause{"spills", "registers that did not fit are spilled to the stack"};
  }
  if (!kernel.callees.empty()) {
    return Cause{"calls", "calls need room for their arguments and for saved registers"};
  }
  return std::nullopt;
}

Cause cause_of(const KernelFacts& kernel, const Figures& usage, Metric metric, bool grew) {
  const Ledger& ledger = kernel.predicted.value();
  const Measurement& measured = kernel.measured.value();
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
    if (const std::optional<Cause> cause = stack_cause(kernel, usage, measured, grew)) {
      return *cause;
    }
  } else if (metric == Metric::shared_bytes && ledger.estimates.has(metric)) {
    return {"debug-layout",
            "in debug code, a variable that kernels share has one offset in all of them"};
  } else if (metric == Metric::cmem0_bytes && ledger.estimates.has(metric)) {
    return {"texture-slots", "ptxas decides how many handles the textures and samplers need"};
  }
  return {"", "no known rule accounts for it"};
}

std::vector<Difference> differences_of(const KernelFacts& kernel, const Figures& usage) {
  std::vector<Difference> differences;
  if (!kernel.predicted || !kernel.measured) {
    return differences;
  }
  for (const MetricInfo& info : metric_table) {
    const std::optional<std::uint64_t> predicted = kernel.predicted->figures[info.metric];
    const std::optional<std::uint64_t> measured = kernel.measured->figures[info.metric];
    // A cubin names its variables as it pleases, so its data is no test of the prediction.
    if (predicted && measured && predicted != measured &&
        info.metric != Metric::global_data_bytes) {
      const Cause cause = cause_of(kernel, usage, info.metric, measured > predicted);
      differences.push_back({info.metric, signed_difference(*measured, *predicted),
                             std::string(cause.name), std::string(cause.message)});
    }
  }
  return differences;
}

/// The measured figures, with the spills of callees.
Figures usage_of(const Measurement& measured) {
  Figures usage = measured.figures;
  for (const Callee& callee : measured.callees) {
    for (const auto& [metric, bytes] :
         {std::pair(Metric::spill_store_bytes, callee.spill_store_bytes),
          std::pair(Metric::spill_load_bytes, callee.spill_load_bytes)}) {
      if (const std::optional<std::uint64_t> sum = usage[metric]) {
        usage.set(metric, saturating_add(*sum, bytes.value_or(0)));
      }
    }
  }
  return usage;
}

/// They depend on the ISA version and the ptxas release.
Figures limits_of(const KernelFacts& kernel, const ModuleInfo& module) {
  Figures limits;
  limits.set(Metric::const_bytes, user_const_limit);
  if (kernel.arch) {
    const ArchTraits& traits = traits_of(*kernel.arch);
    std::uint64_t shared =
        static_shared_limit(*kernel.arch, parse_version(module.toolchain.version));
    // A log does not name its release, and some releases allow more. What one let through counts
    // against the hardware's own limit.
    if (measured_figure(kernel, Metric::shared_bytes) > shared &&
        kernel.measured->source != Source::ptxas) {
      shared = std::max<std::uint64_t>(shared, traits.shared_per_block);
    }
    limits.set(Metric::shared_bytes, shared);
    limits.set(Metric::total_shared_bytes, traits.shared_per_block);
    limits.set(Metric::param_bytes,
               param_limit(*kernel.arch, kernel.target.value_or(*kernel.arch), module.ptx_version));
    limits.set(Metric::registers, traits.registers_per_thread);
    if (traits.tensor_columns != 0) {
      limits.set(Metric::tensor_memory_columns, traits.tensor_columns);
    }
  }
  if (kernel.measured && kernel.measured->shared_limit) {
    limits.set(Metric::shared_bytes, kernel.measured->shared_limit);
  }
  return limits;
}

Assessment assess_halves(const KernelFacts& kernel) {
  Assessment result{.usage = kernel.measured ? usage_of(*kernel.measured) : Figures()};
  if (kernel.predicted) {
    result.usage.fill_from(kernel.predicted->figures);
  }
  result.differences = differences_of(kernel, result.usage);
  return result;
}

Assessment with_code_bounds(Assessment result, const KernelFacts& kernel) {
  for (const MetricInfo& info : metric_table) {
    set_bound(result, info.metric, code_bound(kernel, result, info.metric));
  }
  if ((kernel.predicted && !kernel.predicted->unbounded_stack.empty()) ||
      (kernel.measured && kernel.measured->unbounded_stack)) {
    result.usage.set(Metric::stack_bytes, std::nullopt);
    set_bound(result, Metric::stack_bytes, {.reason = Reason::unbounded});
  }
  return result;
}

/// Adds what the launches decide: dynamic and total shared memory, and Triton's tensor memory.
Assessment with_launches(Assessment result, const KernelFacts& kernel) {
  Figures& usage = result.usage;
  if (const Inference* const inference = inference_of(kernel)) {
    set_inferred_figures(usage, inference->sizes);
  } else if (kernel.predicted ? predicted_figure(kernel, Metric::dynamic_shared_bytes) == 0
                              : kernel.measured && kernel.measured->may_use_dynamic == false) {
    usage.set(Metric::dynamic_shared_max_bytes, 0);
  }
  if (const std::optional<std::uint64_t> given =
          std::max(kernel.settings.dynamic_shared_bytes, largest_dynamic(kernel.launches))) {
    usage.set(Metric::dynamic_shared_bytes, given);
  }
  if (const std::optional<std::uint64_t> fixed = usage[Metric::shared_bytes]) {
    usage.set(Metric::total_shared_bytes,
              saturating_add(*fixed, usage[Metric::dynamic_shared_bytes].value_or(
                                         usage[Metric::dynamic_shared_min_bytes].value_or(0))));
  }
  Bound dynamic = exactly(0);
  Bound total = exactly(0);
  for (const SizedLaunch& launch : sized_launches(kernel, result)) {
    dynamic = larger_of(dynamic, launch.dynamic);
    total = larger_of(total, launch.total);
  }
  set_bound(result, Metric::dynamic_shared_bytes, dynamic);
  set_bound(result, Metric::total_shared_bytes, total);
  for (const LaunchRecord& record : kernel.launches) {
    if (record.tensor_memory_columns) {
      usage.set(Metric::tensor_memory_columns,
                std::max(usage[Metric::tensor_memory_columns], record.tensor_memory_columns));
      result.ranges.erase(Metric::tensor_memory_columns);
    }
  }
  return result;
}

} // namespace

Assessment assess(const KernelFacts& kernel, const ModuleInfo& module) {
  Assessment result = kernel.saved ? *kernel.saved : assess_halves(kernel);
  // Release 1 saved the halves of a report, and not the bounds that follow from them.
  if (result.ranges.empty() && !is_from_baseline(kernel)) {
    result = with_code_bounds(std::move(result), kernel);
  }
  result.limits.fill_from(limits_of(kernel, module));
  return with_launches(std::move(result), kernel);
}

} // namespace ptxres
