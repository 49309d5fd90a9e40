#include "ptxres/logs/log_findings.h"

#include "ptxres/policy/advice.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/target/arch.h"

#include <algorithm>
#include <span>
#include <vector>

namespace ptxres {
namespace {

/// Rewrites each `0x` number that stands alone, and collects the values.
std::string in_decimal(std::string_view text, std::vector<std::uint64_t>& values) {
  std::string result;
  for (std::size_t at = text.find("0x"); at != std::string_view::npos; at = text.find("0x")) {
    const std::size_t end =
        std::min(text.find_first_not_of("0123456789abcdefABCDEF", at + 2), text.size());
    const std::optional<std::uint64_t> value = parse_number(text.substr(at + 2, end - at - 2), 16);
    if (value && (at == 0 || !is_word(text[at - 1]))) {
      result.append(text.substr(0, at)).append(std::to_string(*value));
      values.push_back(*value);
    } else {
      result.append(text.substr(0, end));
    }
    text.remove_prefix(end);
  }
  return result.append(text);
}

std::string_view function_named(std::string_view text) {
  for (const std::string_view lead : {"function '", "for '"}) {
    if (contains(text, lead)) {
      return before(after(text, lead), "'");
    }
  }
  const std::string_view word = before(after(text, contains(text, "for entry ")   ? "for entry "
                                                   : contains(text, "For entry ") ? "For entry "
                                                                                  : "in function "),
                                       " ");
  return word.substr(0, word.find_last_not_of(".,;:") + 1);
}

Rule rule_for(const LogMessage& message) {
  const std::string_view text = message.text;
  if (message.level == Level::error) {
    if (contains(text, "too much shared data")) {
      return Rule::shared_limit;
    }
    if (contains_any(text, {"too much parameter space", "parameter space overflowed",
                            "Kernel parameter size larger"})) {
      return Rule::param_limit;
    }
    return contains_any(text, {"too much global constant data", "Const space overflowed"})
               ? Rule::const_limit
               : Rule::toolchain_error;
  }
  if (contains(text, "Potential Performance Loss")) {
    return Rule::performance;
  }
  if (contains(text, "cannot be statically determined")) {
    return Rule::unbounded_stack;
  }
  if (contains(text, "Registers are spilled")) {
    return Rule::spills;
  }
  return message.level == Level::warning ? Rule::toolchain_warning : Rule::toolchain_note;
}

ToolFault fault_of(std::string_view error) {
  if (contains_any(error, {"Unsupported .version", "not defined for option 'gpu-name'",
                           "Unsupported .target", "32-Bit", "32 Bit", "32-bit compilation",
                           "does not support .target", "cannot be compiled for architecture",
                           "is higher than default SM version"})) {
    return ToolFault::unsupported;
  }
  if (contains_any(error, {"Internal compiler error", "Internal error", "Unknown option",
                           "for option '", "Memory allocation failure", "could not be opened",
                           "Could not open", "Could not write", "Dereference Out of Bounds",
                           "Unknown arch", "Argument expected", "expected a number"})) {
    return ToolFault::broke;
  }
  return contains(error, "Unresolved extern")       ? ToolFault::needs_link
         : contains(error, "register target of ")   ? ToolFault::register_floor
         : contains(error, "aborted due to errors") ? ToolFault::aborted
                                                    : ToolFault::none;
}

/// "out of resource: shared memory, Required: 122880, Hardware limit: 101376. Reducing ..."
Finding out_of_resources(const LogMessage& message) {
  // Inductor's own launcher checks only shared memory, and puts the kernel's name in this place.
  const std::string_view lead = trim(before(after(message.text, out_of_resource), "Required:"));
  const std::string_view resource =
      contains(lead, ",") ? before(lead, ",").substr(0, 40) : "shared memory";
  std::string_view required = trim(after(message.text, "Required:"));
  std::string_view available = trim(after(message.text, "limit:"));
  Finding finding{.rule =
                      message.level == Level::error ? Rule::toolchain_error : Rule::toolchain_note,
                  .message = "Triton: " + message.text,
                  .value = consume_number(required),
                  .limit = consume_number(available)};
  if (finding.value && finding.limit && finding.value > finding.limit) {
    const bool is_shared = resource == "shared memory";
    finding.metric = is_shared ? std::optional(Metric::total_shared_bytes) : std::nullopt;
    finding.message =
        formatted("Triton: the kernel needs {} {}{}, over the GPU's limit of {} by {}; lower {} or "
                  "the block sizes{}",
                  *finding.value, is_shared ? "bytes of " : "", resource, *finding.limit,
                  *finding.value - *finding.limit,
                  is_one_of(resource, {"threads", "registers"}) ? "num_warps" : "num_stages",
                  is_shared ? "; " + where_shared_memory_fits(*finding.value) : "");
  }
  return finding;
}

/// The amount and the limit in "(A bytes[ + B bytes system], LIMIT max)", whose numbers are
/// `hexadecimals`, or in "(A bytes required, max LIMIT bytes allowed)".
std::optional<std::pair<std::uint64_t, std::uint64_t>>
excess_in(std::string_view text, std::span<const std::uint64_t> hexadecimals) {
  if (hexadecimals.size() >= 2 && contains(text, " max)")) {
    return std::pair(saturating_add(hexadecimals[0], hexadecimals.size() > 2 ? hexadecimals[1] : 0),
                     hexadecimals.back());
  }
  std::string_view required = after(text, "overflowed (");
  std::string_view allowed = after(required, "required, max ");
  const std::optional<std::uint64_t> used = consume_number(required);
  const std::optional<std::uint64_t> limit = consume_number(allowed);
  return used && limit ? std::optional(std::pair(*used, *limit)) : std::nullopt;
}

} // namespace

std::string_view quoted_name(std::string_view text) { return before(after(text, "'"), "'"); }

std::optional<Finding> finding_of(const LogMessage& message) {
  if (message.tool == "Triton") {
    return out_of_resources(message);
  }
  if (message.level == Level::info &&
      !contains_any(message.text, {"Performance Loss", "Advisory", "Disabling", "(C7"})) {
    return std::nullopt;
  }
  std::vector<std::uint64_t> values;
  Finding finding{.rule = rule_for(message),
                  .message = formatted("{}: {}", message.tool.empty() ? "linker" : message.tool,
                                       in_decimal(message.text, values)),
                  .location = message.location,
                  .kernel = std::string(function_named(message.text))};
  finding.fault = message.level == Level::error ? fault_of(message.text) : ToolFault::none;
  if (finding.fault == ToolFault::register_floor) {
    std::string_view floor = after(message.text, "register target of ");
    finding.value = consume_number(floor);
  }
  const auto excess = excess_in(message.text, values);
  const std::string advice = way_out(finding.rule, excess ? excess->first : 0,
                                     excess                               ? excess->second
                                     : finding.rule == Rule::shared_limit ? default_shared_limit
                                                                          : 0);
  if (finding.message.ends_with('.') && (excess || !advice.empty())) {
    finding.message.pop_back();
  }
  if (excess) {
    const auto [used, limit] = *excess;
    finding.value = used;
    finding.limit = limit;
    finding.message += formatted("; {} is over by {}", used, used - std::min(used, limit));
  }
  finding.message += advice;
  if (contains(message.text, "not supported on .target") &&
      contains_any(message.text, {"wgmma", "setmaxnreg", "tcgen05"})) {
    finding.message += formatted("; it needs an architecture-specific target: {}",
                                 contains(message.text, "wgmma")     ? "sm_90a"
                                 : contains(message.text, "tcgen05") ? "sm_100a or sm_103a"
                                                                     : "sm_90a or a later one");
  }
  return finding;
}

} // namespace ptxres
