#pragma once

#include "ptxres/model/bound.h"
#include "ptxres/model/metric.h"
#include "ptxres/support/error.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ptxres {

enum class Severity : std::uint8_t { note, warning, error };
inline constexpr std::array<std::string_view, 3> severity_names{"note", "warning", "error"};

enum class Rule : std::uint8_t {
  bad_input,
  no_kernels,
  tool_failed,
  unknown_figure,
  baseline_mismatch,
  ptxas_unavailable,
  target_mismatch,
  target_moved,
  unknown_arch,
  no_device_code,
  unused_selector,
  not_measurable,
  unattributed,
  ambiguous_figure,
  toolchain_error,
  toolchain_warning,
  toolchain_note,
  performance,
  spills,
  unbounded_stack,
  size_wraps,
  prediction_mismatch,
  shared_limit,
  param_limit,
  const_limit,
  launch,
  budget,
  lower_bound,
  provisional,
  dynamic_unknown,
  unused_budget,
  regression,
  improvement,
  kernels_changed,
  unchecked_figure,
  ambiguous_pairing,
  toolchain_changed,
  out_of_bounds,
  misaligned,
  unaligned_variable,
  unwritten_register,
  unknown_symbol,
  unreferenced_shared,
  launch_bounds,
  kernel_renamed,
  likely_over_budget,
  dynamic_too_small,
  unmatched_launch,
  ambiguous_launch,
  bank_conflict,
  not_followed,
  register_pool,
  launch_changed,
  linked_const_limit,
  no_code_for_gpu,
  skipped_code,
  unopened_container,
  likely_cannot_launch,
  failed_build,
  new_kernel,
  missing_opt_in,
  lost_gpu,
  jit,
  driver_too_old,
  run_time_error,
};

enum class RuleKind : std::uint8_t {
  /// ptxres could not answer: exit code 2, and no option silences it.
  unanswered,
  /// About the run rather than a kernel; text output sends it to standard error.
  message,
  /// About the code, and true of it under any options.
  observation,
  /// A verdict, worked out anew from the figures and the options on each run.
  verdict,
};

struct RuleInfo {
  Rule rule;
  std::string_view name;
  RuleKind kind;
  Severity severity;
  std::string_view summary;
  /// Whether its findings are errors in a gate, and of `severity` elsewhere.
  bool fails_gate = false;
};

std::span<const RuleInfo> rule_table();
const RuleInfo& info_of(Rule rule);
std::optional<Rule> find_rule(std::string_view name);
/// A rule for `deny` or `allow`. Throws for an unknown name, or a rule that cannot be adjusted.
Rule require_adjustable_rule(std::string_view name);

/// What a tool's error means, where ptxres acts on it.
enum class ToolFault : std::uint8_t {
  none,
  /// This release cannot assemble the file.
  unsupported,
  /// The tool itself failed, whatever the code.
  broke,
  /// The code uses symbols of another file.
  needs_link,
  /// An instruction needs more registers than the cap; `value` says how many.
  register_floor,
  /// It only says that there were errors.
  aborted,
};

struct Finding {
  Rule rule = Rule::bad_input;
  /// A sentence in lower case with no final stop. It does not name the kernel.
  std::string message;
  Location location;
  /// The mangled name of the function that it is about, if any.
  std::string kernel;
  /// The index of the report's row, if it is about one.
  std::optional<std::size_t> row;
  /// Instead, where a sheet leaves that row out: its index among those left out.
  std::optional<std::size_t> omitted_row;
  std::optional<Metric> metric;
  std::optional<std::uint64_t> value;
  std::optional<std::uint64_t> limit;
  ToolFault fault = ToolFault::none;
  /// For a check that is open: why.
  Reason reason = Reason::none;
  /// How many identical findings this one stands for.
  std::uint64_t count = 1;
  std::string excerpt;
  Severity severity = info_of(rule).severity;
  bool fails_gate = info_of(rule).fails_gate;
  /// Whether it means that ptxres could not answer, which is exit code 2.
  bool is_open = info_of(rule).kind == RuleKind::unanswered || rule == Rule::lower_bound;
};

/// `path` locates errors that do not name a file themselves.
Finding finding_of(const Error& failure, const std::string& path, Rule rule = Rule::bad_input);

} // namespace ptxres
