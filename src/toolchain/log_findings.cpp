#include "ptxres/toolchain/log_findings.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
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
  return before(after(text, contains(text, "for entry ")   ? "for entry "
                            : contains(text, "For entry ") ? "For entry "
                                                           : "in function "),
                " ");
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

} // namespace

std::string_view quoted_name(std::string_view text) { return before(after(text, "'"), "'"); }

std::optional<Finding> finding_of(const LogMessage& message) {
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
  // "(A bytes[ + B bytes system], LIMIT max)"
  if (values.size() >= 2 && contains(message.text, " max)")) {
    const std::uint64_t used = saturating_add(values[0], values.size() > 2 ? values[1] : 0);
    finding.value = used;
    finding.limit = values.back();
    if (finding.message.ends_with('.')) {
      finding.message.pop_back();
    }
    finding.message += formatted("; {} is over by {}", used, used - std::min(used, values.back()));
  }
  return finding;
}

} // namespace ptxres
