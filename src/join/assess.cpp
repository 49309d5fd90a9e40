#include "ptxres/join/assess.h"

#include "ptxres/model/dynamic.h"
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
    if (predicted && measured && predicted != measured) {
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

MetricSet lower_bounds_of(const Measurement& measured) {
  MetricSet bounds;
  // Old releases print no cumulative size, and new ones leave a recursive callee out of it.
  // A cubin can give a callee the frame that it shares with its kernel.
  const std::uint64_t own_frame =
      measured.source == Source::cubin ? 0 : measured.figures[Metric::frame_bytes].value_or(0);
  if (const std::optional<std::uint64_t> stack = measured.figures[Metric::stack_bytes];
      stack && *stack < saturating_add(own_frame, largest_callee_frame(measured))) {
    bounds.add(Metric::stack_bytes);
  }
  if (measured.callee_spills_unknown || measured.provisional) {
    bounds.add(Metric::spill_store_bytes);
    bounds.add(Metric::spill_load_bytes);
  }
  if (measured.provisional) {
    for (const Metric metric :
         {Metric::shared_bytes, Metric::const_bytes, Metric::global_bytes, Metric::registers,
          Metric::barriers, Metric::stack_bytes, Metric::code_bytes}) {
      bounds.add(metric);
    }
  }
  return bounds;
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
  Assessment result;
  if (kernel.measured) {
    result = {.usage = usage_of(*kernel.measured),
              .lower_bounds = lower_bounds_of(*kernel.measured)};
  }
  if (kernel.predicted) {
    result.usage.fill_from(kernel.predicted->figures);
    if (kernel.predicted->can_hold_more_columns) {
      result.lower_bounds.add(Metric::tensor_memory_columns);
    }
  }
  if ((kernel.predicted && !kernel.predicted->unbounded_stack.empty()) ||
      (kernel.measured && kernel.measured->unbounded_stack)) {
    result.usage.set(Metric::stack_bytes, std::nullopt);
  }
  for (const MetricInfo& info : metric_table) {
    if (!result.usage[info.metric]) {
      result.lower_bounds.remove(info.metric);
    }
  }
  result.differences = differences_of(kernel, result.usage);
  return result;
}

/// Whether a saved report's inferred sizes are for other blocks than it is now launched with.
bool is_for_other_blocks(const KernelFacts& kernel) {
  const Inference* const inference = inference_of(kernel);
  return inference != nullptr &&
         std::ranges::any_of(launches_of(kernel), [&](const LaunchSettings& launch) {
           return launch.block && std::ranges::count(inference->minimums, *launch.block,
                                                     &std::pair<Block, std::uint64_t>::first) == 0;
         });
}

/// Adds the dynamic shared memory, known or not, and the total that follows from it.
Assessment with_dynamic_shared(Assessment result, const KernelFacts& kernel) {
  Figures& usage = result.usage;
  if (const std::optional<std::uint64_t> given =
          std::max(kernel.settings.dynamic_shared_bytes, largest_dynamic(kernel.launches))) {
    usage.set(Metric::dynamic_shared_bytes, given);
  }
  const std::optional<std::uint64_t> dynamic = usage[Metric::dynamic_shared_bytes];
  if (const std::optional<std::uint64_t> fixed = usage[Metric::shared_bytes]) {
    usage.set(Metric::total_shared_bytes,
              saturating_add(
                  *fixed, dynamic.value_or(usage[Metric::dynamic_shared_min_bytes].value_or(0))));
  }
  const bool lacks_some =
      !kernel.settings.dynamic_shared_bytes &&
      predicted_figure(kernel, Metric::dynamic_shared_bytes) != 0 &&
      std::ranges::any_of(kernel.launches, [&](const LaunchRecord& record) {
        return !record.dynamic_shared_bytes && (dynamic || !record.total_shared_bytes);
      });
  if (lacks_some || lacks_dynamic_size(kernel, usage) ||
      result.lower_bounds.has(Metric::shared_bytes)) {
    result.lower_bounds.add(Metric::total_shared_bytes);
  } else {
    result.lower_bounds.remove(Metric::total_shared_bytes);
  }
  return result;
}

} // namespace

Assessment assess(const KernelFacts& kernel, const ModuleInfo& module) {
  Assessment result = kernel.saved ? *kernel.saved : assess_halves(kernel);
  if (result.limits == Figures()) {
    result.limits = limits_of(kernel, module);
  }
  if (kernel.saved && is_for_other_blocks(kernel)) {
    result.usage.set(Metric::dynamic_shared_likely_bytes, std::nullopt);
    result.usage.set(Metric::dynamic_shared_min_bytes,
                     inference_of(kernel)->minimums.empty()
                         ? result.usage[Metric::dynamic_shared_min_bytes]
                         : 0);
    return with_dynamic_shared(std::move(result), kernel);
  }
  for (const LaunchRecord& record : kernel.launches) {
    result.usage.set(
        Metric::tensor_memory_columns,
        std::max(result.usage[Metric::tensor_memory_columns], record.tensor_memory_columns));
    if (record.tensor_memory_columns) {
      result.lower_bounds.remove(Metric::tensor_memory_columns);
    }
  }
  return kernel.saved && !kernel.settings.dynamic_shared_bytes && kernel.launches.empty()
             ? result
             : with_dynamic_shared(std::move(result), kernel);
}

} // namespace ptxres
