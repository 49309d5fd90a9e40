#include "ptxres/model/finding.h"

#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

using enum RuleKind;
using enum Severity;

constexpr auto table = std::to_array<RuleInfo>({
    {Rule::bad_input, "bad-input", unanswered, error, "An input cannot be read"},
    {Rule::no_kernels, "no-kernels", unanswered, error, "The run found or selected no kernel"},
    {Rule::tool_failed, "tool-failed", unanswered, error,
     "A tool that is needed is missing, crashed or timed out"},
    {Rule::unknown_figure, "unknown-figure", unanswered, error,
     "A budget or baseline needs a figure that is unknown or estimated"},
    {Rule::baseline_mismatch, "baseline-mismatch", unanswered, error,
     "The baseline pairs with no kernel"},
    {Rule::ptxas_unavailable, "ptxas-unavailable", message, warning,
     "ptxas is missing, or too old or too new for the file"},
    {Rule::target_mismatch, "target-mismatch", message, warning,
     "The PTX cannot be assembled for the architecture"},
    {Rule::target_moved, "target-moved", message, note,
     "ptxas has dropped the PTX's target, so a newer one is used"},
    {Rule::unknown_arch, "unknown-arch", message, warning,
     "The architecture is accounted as its nearest older one"},
    {Rule::no_device_code, "no-device-code", message, note, "A binary holds nothing for the GPU"},
    {Rule::unused_selector, "unused-selector", message, warning,
     "A --kernel, --arch, --source, --log or --launches value applies to no kernel"},
    {Rule::not_measurable, "not-measurable", message, warning,
     "Code that ptxres has no figures for, such as an LTO object"},
    {Rule::unattributed, "unattributed", observation, warning,
     "Log lines cannot be tied to one kernel"},
    {Rule::ambiguous_figure, "ambiguous-figure", observation, warning,
     "A log's figure has two possible meanings"},
    {Rule::toolchain_error, "toolchain-error", observation, error,
     "ptxas, nvlink or nvcc rejected the code"},
    {Rule::toolchain_warning, "toolchain-warning", observation, warning,
     "ptxas or nvlink gave a warning"},
    {Rule::toolchain_note, "toolchain-note", observation, note, "ptxas or nvlink gave advice"},
    {Rule::performance, "performance", observation, warning,
     "ptxas reported a loss of performance"},
    {Rule::spills, "spills", observation, warning, "The toolchain warned of register spills"},
    {Rule::unbounded_stack, "unbounded-stack", observation, warning,
     "The stack has no static bound"},
    {Rule::size_wraps, "size-wraps", observation, warning,
     "A global variable is too large for ptxas to allocate whole"},
    {Rule::prediction_mismatch, "prediction-mismatch", observation, warning,
     "An exact prediction differs from the toolchain's figure, with no known cause"},
    {Rule::shared_limit, "shared-limit", observation, error,
     "Static shared memory is over the hardware limit"},
    {Rule::param_limit, "param-limit", observation, error,
     "The parameters are over the hardware limit"},
    {Rule::const_limit, "const-limit", observation, error,
     "The constants are over the hardware limit"},
    {Rule::launch, "launch", verdict, error, "The launch cannot succeed"},
    {Rule::budget, "budget", verdict, error, "A figure is over its budget"},
    {Rule::lower_bound, "lower-bound", verdict, error,
     "A check is open: the figure so far is within its limit, and the real one can be higher"},
    {Rule::provisional, "provisional", verdict, error,
     "For allow and deny: the lower bounds that the device link would settle"},
    {Rule::dynamic_unknown, "dynamic-unknown", verdict, error,
     "For allow and deny: the lower bounds of an input that cannot show dynamic shared memory"},
    {Rule::unused_budget, "unused-budget", verdict, warning, "A budget rule matches no kernel",
     true},
    {Rule::regression, "regression", verdict, error,
     "A kernel grew past its baseline, or a new kernel spills"},
    {Rule::improvement, "improvement", verdict, note, "A gain that a new baseline would lock in"},
    {Rule::kernels_changed, "kernels-changed", verdict, note,
     "Kernels were added or removed since the baseline"},
    {Rule::unchecked_figure, "unchecked-figure", verdict, warning,
     "The baseline lacks a figure that this run has"},
    {Rule::ambiguous_pairing, "ambiguous-pairing", verdict, warning,
     "Kernels of one name could be paired only by their sizes"},
    {Rule::toolchain_changed, "toolchain-changed", verdict, note,
     "The baseline comes from another toolchain"},
    {Rule::out_of_bounds, "out-of-bounds", observation, error,
     "An access lies outside its variable"},
    {Rule::misaligned, "misaligned", observation, error,
     "A vector access has a misaligned address"},
    {Rule::unaligned_variable, "unaligned-variable", observation, warning,
     "A vector access needs more alignment than its variable declares"},
    {Rule::unwritten_register, "unwritten-register", observation, error,
     "A register that is never written is stored"},
    {Rule::unknown_symbol, "unknown-symbol", observation, error,
     "An instruction names something that is not declared"},
    {Rule::unreferenced_shared, "unreferenced-shared", observation, warning,
     "Shared memory is charged but never used"},
    {Rule::launch_bounds, "launch-bounds", observation, warning,
     "The target cannot meet the launch bounds"},
    {Rule::kernel_renamed, "kernel-renamed", verdict, note,
     "A kernel was paired with one of other parameters, or of another line"},
    {Rule::likely_over_budget, "likely-over-budget", verdict, error,
     "A figure is likely over its budget, though its least is not"},
    {Rule::dynamic_too_small, "dynamic-too-small", verdict, error,
     "A launch gives less dynamic shared memory than the kernel must touch"},
    {Rule::unmatched_launch, "unmatched-launch", message, warning,
     "A profile has launches of kernels that the inputs lack"},
    {Rule::ambiguous_launch, "ambiguous-launch", message, warning,
     "A profile's launch fits several kernels, or another build"},
    {Rule::bank_conflict, "bank-conflict", observation, warning,
     "A warp's access to shared memory takes more wavefronts than it needs"},
    {Rule::not_followed, "not-followed", observation, note,
     "lint could not follow every thread's addresses"},
    {Rule::register_pool, "register-pool", verdict, error,
     "setmaxnreg asks for more registers than the block owns, so the kernel hangs"},
    {Rule::launch_changed, "launch-changed", verdict, warning,
     "A kernel's launch has become worse since the baseline"},
    {Rule::linked_const_limit, "linked-const-limit", observation, warning,
     "Separately compiled files have too many constants to be linked together"},
    {Rule::no_code_for_gpu, "no-code-for-gpu", message, warning,
     "A kernel has no code that a named GPU can run", true},
    {Rule::skipped_code, "skipped-code", message, warning,
     "An architecture's filter skips code that its GPUs would run"},
    {Rule::unopened_container, "unopened-container", message, warning,
     "A folder holds a container of a kind that ptxres does not open"},
    {Rule::likely_cannot_launch, "likely-cannot-launch", verdict, warning,
     "The likely size of dynamic shared memory is more than a block can have", true},
    {Rule::failed_build, "failed-build", message, warning,
     "A log is of a build that failed, so kernels may be missing from it"},
    {Rule::new_kernel, "new-kernel", verdict, error,
     "The baseline has no such kernel on this architecture, so nothing guards it"},
    {Rule::missing_opt_in, "missing-opt-in", verdict, error,
     "A launch asks for more shared memory than the program opted in to"},
    {Rule::lost_gpu, "lost-gpu", verdict, warning,
     "A GPU could run this kernel before, and has no code for it now", true},
    {Rule::jit, "jit", message, note, "A named GPU would compile PTX when the program starts"},
    {Rule::driver_too_old, "driver-too-old", message, error,
     "The driver of --driver cannot load the code that a GPU would run"},
    {Rule::run_time_error, "run-time-error", observation, error,
     "A pasted message says that a kernel did not load or launch"},
});

static_assert(std::ranges::all_of(table,
                                  [](const RuleInfo& row) {
                                    return &table.at(static_cast<std::size_t>(row.rule)) == &row;
                                  }),
              "the table's rows follow the enum's order");

} // namespace

std::span<const RuleInfo> rule_table() { return table; }

const RuleInfo& info_of(Rule rule) { return table.at(static_cast<std::size_t>(rule)); }

std::optional<Rule> find_rule(std::string_view name) {
  const auto* const row = std::ranges::find(table, name, &RuleInfo::name);
  return row == table.end() ? std::nullopt : std::optional(row->rule);
}

Rule require_adjustable_rule(std::string_view name) {
  const std::optional<Rule> rule = find_rule(replace_all(lower_case(name), "_", "-"));
  if (!rule) {
    std::vector<std::string_view> names(table.size());
    std::ranges::transform(table, names.begin(), &RuleInfo::name);
    throw Error(formatted("unknown rule '{}'{}", name, suggestion(name, names)));
  }
  if (info_of(*rule).kind == unanswered) {
    throw Error(
        formatted("'{}' means that ptxres has no answer, so it cannot be allowed or denied", name));
  }
  return *rule;
}

Finding finding_of(const Error& failure, const std::string& path, Rule rule) {
  return {.rule = rule,
          .message = failure.what(),
          .location = failure.location.file.empty() ? Location{.file = path} : failure.location,
          .excerpt = failure.excerpt};
}

} // namespace ptxres
