#include "ptxres/check/dynamic.h"
#include "ptxres/check/rules.h"
#include "ptxres/model/dynamic.h"
#include "ptxres/model/selection.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

std::string why_unknown(const Kernel& kernel, Metric metric) {
  if (metric == Metric::stack_bytes &&
      ((kernel.predicted && !kernel.predicted->unbounded_stack.empty()) ||
       (kernel.measured && kernel.measured->unbounded_stack))) {
    return "the stack has no bound";
  }
  if (metric == Metric::dynamic_shared_bytes) {
    return "it is given at launch; pass --dynamic-smem or --launches";
  }
  if (metric == Metric::tensor_memory_columns) {
    return kernel.predicted ? "the PTX does not show how many it allocates"
                            : "only PTX or Triton's metadata shows it";
  }
  if (is_inferred(metric)) {
    return "the kernel's addresses do not show it";
  }
  if (kernel.name.empty()) {
    return "pass --regs";
  }
  if (!kernel.measured) {
    return "only ptxas knows it, and ptxas did not measure this kernel; run without --static, "
           "and with --require-ptxas";
  }
  if (kernel.measured->source == Source::cubin) {
    return "this cubin does not record it; give its PTX or its build log";
  }
  return formatted("this {} does not record it; give the PTX or the binary",
                   kernel.measured->source == Source::profile ? "profile" : "log");
}

std::string origin_of(const BudgetRule& rule) {
  if (rule.location.file.empty()) {
    return {};
  }
  return formatted(" ({}{}{})", to_string(rule.location), rule.reason.empty() ? "" : ": ",
                   rule.reason);
}

std::string dynamic_part_of(const Kernel& kernel) {
  const std::optional<std::uint64_t> given = kernel.usage[Metric::dynamic_shared_bytes];
  const std::uint64_t sure =
      given.value_or(kernel.usage[Metric::dynamic_shared_min_bytes].value_or(0));
  return (sure == 0 ? "" : formatted(", with {}{} dynamic", given ? "" : "at least ", sure)) +
         (likely_excess(kernel) == 0
              ? ""
              : formatted("; the dynamic part is likely {}", sure + likely_excess(kernel)));
}

/// Every kernel of a module has the same constants and globals, so each layout is described once.
using Sums = std::map<const Layout*, std::string>;

std::optional<Finding> check_metric(const Report& report, std::size_t row, Metric metric,
                                    const BudgetRule& rule, Sums& sums) {
  const Kernel& kernel = report.kernels[row];
  const std::string_view name = info_of(metric).name;
  const std::uint64_t limit = rule.limits[metric].value_or(0);
  std::optional<std::uint64_t> value = gated_figure(kernel, metric);
  // Before the link ptxas leaves out callees' variables, which the PTX may already show.
  if (is_provisional(kernel) && info_of(metric).gated_as == Metric::shared_bytes && value) {
    value = std::max(value, predicted_figure(kernel, metric));
  }
  const bool is_minimum = !value && metric == Metric::dynamic_shared_bytes &&
                          kernel.usage[Metric::dynamic_shared_min_bytes] > limit;
  value = is_minimum ? kernel.usage[Metric::dynamic_shared_min_bytes] : value;
  std::optional<Finding> finding = dynamic_doubt(report, row, metric, limit);
  if (finding) {
    value = finding->value ? finding->value : value;
  } else if (!value) {
    finding = finding_at(
        report, row, Rule::unknown_figure,
        formatted("cannot check the budget on {}: {}", name, why_unknown(kernel, metric)));
  } else if (is_estimated(kernel, metric) && !is_inferred(metric)) {
    finding = finding_at(
        report, row, Rule::unknown_figure,
        formatted(
            "cannot check the budget on {}: ptxas did not measure it, so it is only an estimate; "
            "run without --static, and with --require-ptxas",
            name));
  } else if (*value > limit) {
    finding = finding_at(report, row, Rule::budget,
                         formatted("{} is {}{}, over the budget of {}{}{}", name,
                                   kernel.lower_bounds.has(metric) || is_minimum ? "at least " : "",
                                   *value, limit, origin_of(rule),
                                   limit == 0 ? "" : formatted(" by {}", *value - limit)));
    if (const Layout* const layout = layout_behind(report, kernel, metric);
        layout != nullptr && !layout->empty()) {
      std::string& sum = sums[layout];
      sum = sum.empty() ? describe_sum(*layout) : sum;
      finding->message +=
          (info_of(metric).gated_as == Metric::stack_bytes ? "; its locals are " : ": ") + sum;
    }
    finding->message += metric == Metric::total_shared_bytes ? dynamic_part_of(kernel) : "";
  } else {
    finding = doubt_about(report, row, metric, limit);
    finding = finding ? finding : caveat_for(report, row, metric);
  }
  if (finding) {
    finding->metric = metric;
    finding->value = value;
    finding->limit = limit;
  }
  return finding;
}

std::optional<Finding> check_occupancy(const Report& report, std::size_t row,
                                       const BudgetRule& rule) {
  constexpr double slack = 1e-9;
  const Kernel& kernel = report.kernels[row];
  const double least = rule.min_occupancy.value_or(0);
  if (!kernel.launch) {
    return finding_at(report, row, Rule::unknown_figure,
                      kernel.arch
                          ? "cannot check occupancy before sm_30"
                          : "cannot check occupancy: the input names no architecture; pass --arch");
  }
  if (const Launch& launch = *kernel.launch; launch.occupancy + slack < least) {
    const std::string limiters = describe_limiters(launch);
    return finding_at(
        report, row, Rule::budget,
        formatted("occupancy is {}{:.4g}% with blocks of {}, under the budget of {:.4g}%{}{}{}",
                  launch.upper_bound ? "at most " : "", launch.occupancy * 100, launch.block,
                  least * 100, origin_of(rule), limiters.empty() ? "" : "; it is limited by ",
                  limiters));
  }
  if (const std::optional<Launch> likely = likely_launch(kernel);
      likely && likely->occupancy + slack < least) {
    return finding_at(report, row, Rule::likely_over_budget,
                      formatted("occupancy is {:.4g}% with the likely {} bytes of dynamic shared "
                                "memory, under the budget of {:.4g}%{}",
                                likely->occupancy * 100,
                                kernel.usage[Metric::dynamic_shared_likely_bytes].value_or(0),
                                least * 100, origin_of(rule)));
  }
  const std::optional<std::uint64_t> registers = kernel.usage[Metric::registers];
  if (!registers) {
    return finding_at(report, row, Rule::unknown_figure,
                      "cannot check occupancy without registers: " +
                          why_unknown(kernel, Metric::registers));
  }
  const std::optional<Finding> doubt = doubt_about(report, row, Metric::registers, *registers);
  if (!doubt && kernel.launch->upper_bound &&
      !kernel.lower_bounds.has(Metric::total_shared_bytes) && !kernel.launch->caveats.empty()) {
    return finding_at(report, row, Rule::lower_bound,
                      "occupancy passes, but is an upper bound: " +
                          join(kernel.launch->caveats, "; "));
  }
  return doubt ? doubt : caveat_for(report, row, Metric::total_shared_bytes);
}

/// For each budget, the last of these rules that sets it.
std::vector<Finding> check_rules(const Report& report, std::size_t row,
                                 std::span<const BudgetRule* const> rules, Sums& sums) {
  std::vector<Finding> findings;
  const auto check_last = [&](const auto& sets_budget, const auto& check) {
    const auto last = std::find_if(rules.rbegin(), rules.rend(), sets_budget);
    if (std::optional<Finding> finding = last != rules.rend() ? check(**last) : std::nullopt) {
      findings.push_back(std::move(*finding));
    }
  };
  for (const MetricInfo& info : metric_table) {
    check_last(
        [&](const BudgetRule* rule) { return rule->limits[info.metric].has_value(); },
        [&](const BudgetRule& rule) { return check_metric(report, row, info.metric, rule, sums); });
  }
  check_last([](const BudgetRule* rule) { return rule->min_occupancy.has_value(); },
             [&](const BudgetRule& rule) { return check_occupancy(report, row, rule); });
  return findings;
}

/// The rules, and the patterns in them, that some kernel has matched.
struct Matched {
  std::set<const BudgetRule*> rules;
  std::set<const std::string*> globs;
};

void note_matches(const Kernel& kernel, const BudgetRule& rule, Matched& matched) {
  matched.rules.insert(&rule);
  for (const std::string& glob : rule.kernel_globs) {
    if (!matched.globs.contains(&glob) &&
        matches_kernel(glob, names_of(kernel.name, kernel.demangled))) {
      matched.globs.insert(&glob);
    }
  }
  for (const std::string& glob : rule.path_globs) {
    if (!matched.globs.contains(&glob) && matches_path(glob, kernel)) {
      matched.globs.insert(&glob);
    }
  }
}

std::vector<Finding> unused_parts(const BudgetRule& rule, const Matched& matched) {
  std::vector<Finding> findings;
  const auto add = [&](std::string message) {
    findings.push_back(
        {.rule = Rule::unused_budget, .message = std::move(message), .location = rule.location});
  };
  for (const std::vector<std::string>* globs : {&rule.kernel_globs, &rule.path_globs}) {
    for (const std::string& glob : *globs) {
      if (!matched.globs.contains(&glob)) {
        add(formatted("this rule's '{}' matches no kernel", glob));
      }
    }
  }
  if (findings.empty() && !matched.rules.contains(&rule)) {
    add("this rule matches no kernel");
  }
  return findings;
}

} // namespace

std::vector<Finding> budget_findings(const Report& report, const Policy& policy) {
  std::vector<Finding> findings;
  Matched matched;
  Sums sums;
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    const std::vector<const BudgetRule*> rules = rules_for(policy, report.kernels[row]);
    const std::span<const BudgetRule* const> of_file = std::span(rules).first(rules.size() - 1);
    for (const BudgetRule* rule : of_file) {
      note_matches(report.kernels[row], *rule, matched);
    }
    append_moving(findings, check_rules(report, row, of_file, sums));
    append_moving(findings, check_rules(report, row, std::span(rules).last(1), sums));
  }
  for (const BudgetRule& rule : policy.file.rules) {
    append_moving(findings, unused_parts(rule, matched));
  }
  return findings;
}

} // namespace ptxres
