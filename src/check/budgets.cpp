#include "ptxres/check/gate.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

std::string why_unknown(const Kernel& kernel, Metric metric) {
  if (metric == Metric::stack_bytes && (kernel.usage[Metric::frame_bytes] ||
                                        (kernel.measured && kernel.measured->unbounded_stack))) {
    return "the stack has no bound";
  }
  if (metric == Metric::dynamic_shared_bytes) {
    return "it is given at launch; pass --dynamic-smem";
  }
  if (kernel.name.empty()) {
    return "pass --regs";
  }
  if (!kernel.measured) {
    return "only ptxas knows it, and ptxas did not measure this kernel";
  }
  return formatted("this {} does not record it",
                   kernel.measured->source == Source::cubin ? "cubin" : "log");
}

std::string origin_of(const BudgetRule& rule) {
  if (rule.location.file.empty()) {
    return {};
  }
  return formatted(" ({}{}{})", to_string(rule.location), rule.reason.empty() ? "" : ": ",
                   rule.reason);
}

/// Every kernel of a module has the same constants and globals, so each layout is described once.
using Sums = std::map<const Layout*, std::string>;

void check_metric(Report& report, std::size_t row, Metric metric, const BudgetRule& rule,
                  Sums& sums) {
  const Kernel& kernel = report.kernels[row];
  const std::string_view name = info_of(metric).name;
  const std::uint64_t limit = rule.limits[metric].value_or(0);
  std::optional<std::uint64_t> value = kernel.usage[metric];
  // Before the link ptxas leaves out callees' variables, which the PTX may already show.
  if (is_provisional(kernel) && info_of(metric).gated_as == Metric::shared_bytes && value) {
    value = std::max(value, predicted_figure(kernel, metric));
  }
  std::optional<Finding> finding;
  if (!value) {
    finding = finding_at(
        report, row, Rule::unknown_figure,
        formatted("cannot check the budget on {}: {}", name, why_unknown(kernel, metric)));
  } else if (is_estimated(kernel, metric)) {
    finding = finding_at(
        report, row, Rule::unknown_figure,
        formatted(
            "cannot check the budget on {}: ptxas did not measure it, so it is only an estimate",
            name));
  } else if (*value > limit) {
    finding = finding_at(report, row, Rule::budget,
                         formatted("{} is {}{}, over the budget of {}{} by {}", name,
                                   kernel.lower_bounds.has(metric) ? "at least " : "", *value,
                                   limit, origin_of(rule), *value - limit));
    if (const Layout* const layout = layout_behind(report, kernel, metric);
        layout != nullptr && !layout->empty()) {
      std::string& sum = sums[layout];
      sum = sum.empty() ? describe_sum(*layout) : sum;
      finding->message +=
          (info_of(metric).gated_as == Metric::stack_bytes ? "; its locals are " : ": ") + sum;
    }
    if (metric == Metric::total_shared_bytes && kernel.usage[Metric::dynamic_shared_bytes] > 0) {
      finding->message +=
          formatted(", with {} dynamic", kernel.usage[Metric::dynamic_shared_bytes].value_or(0));
    }
  } else {
    finding = caveat_for(report, row, metric);
  }
  if (finding) {
    finding->metric = metric;
    finding->value = value;
    finding->limit = limit;
    report.findings.push_back(std::move(*finding));
  }
}

void check_occupancy(Report& report, std::size_t row, const BudgetRule& rule) {
  constexpr double slack = 1e-9;
  const Kernel& kernel = report.kernels[row];
  const double least = rule.min_occupancy.value_or(0);
  const auto add = [&](Rule kind, std::string message) {
    report.findings.push_back(finding_at(report, row, kind, std::move(message)));
  };
  if (!kernel.launch) {
    add(Rule::unknown_figure,
        kernel.arch ? "cannot check occupancy before sm_30"
                    : "cannot check occupancy: the log names no architecture; pass --arch");
  } else if (const Launch& launch = *kernel.launch; launch.occupancy + slack < least) {
    std::vector<std::string> limiters;
    limiters.reserve(launch.limiters.size());
    for (const Limiter limiter : launch.limiters) {
      limiters.push_back(
          replace_all(limiter_names.at(static_cast<std::size_t>(limiter)), "_", " "));
    }
    add(Rule::budget,
        formatted("occupancy is {}{:.4g}% with blocks of {}, under the budget of {:.4g}%{}{}{}",
                  launch.upper_bound ? "at most " : "", launch.occupancy * 100, launch.block,
                  least * 100, origin_of(rule), limiters.empty() ? "" : "; it is limited by ",
                  join(limiters, " and ")));
  } else if (!kernel.usage[Metric::registers]) {
    add(Rule::unknown_figure,
        "cannot check occupancy without registers: " + why_unknown(kernel, Metric::registers));
  } else if (std::optional<Finding> caveat = caveat_for(report, row, Metric::total_shared_bytes)) {
    report.findings.push_back(std::move(*caveat));
  }
}

/// For each budget, the last of these rules that sets it.
void check_rules(Report& report, std::size_t row, std::span<const BudgetRule* const> rules,
                 Sums& sums) {
  for (const MetricInfo& info : metric_table) {
    const auto last = std::find_if(rules.rbegin(), rules.rend(), [&](const BudgetRule* rule) {
      return rule->limits[info.metric].has_value();
    });
    if (last != rules.rend()) {
      check_metric(report, row, info.metric, **last, sums);
    }
  }
  const auto last = std::find_if(rules.rbegin(), rules.rend(), [](const BudgetRule* rule) {
    return rule->min_occupancy.has_value();
  });
  if (last != rules.rend()) {
    check_occupancy(report, row, **last);
  }
}

} // namespace

std::optional<Finding> caveat_for(const Report& report, std::size_t row, Metric metric) {
  const Kernel& kernel = report.kernels[row];
  const std::string_view name = info_of(metric).name;
  if (kernel.lower_bounds.has(metric) && is_provisional(kernel)) {
    return finding_at(
        report, row, Rule::provisional,
        formatted(
            "{} passes, but is provisional until the device link; check the linked binary too",
            name));
  }
  if (kernel.lower_bounds.has(metric)) {
    return finding_at(
        report, row, Rule::lower_bound,
        formatted("{} passes, but is a lower bound: {}", name,
                  metric == Metric::total_shared_bytes
                      ? "the size of its dynamic shared memory is not given; pass --dynamic-smem"
                      : "its callees can add to it"));
  }
  if (metric == Metric::total_shared_bytes && !kernel.usage[Metric::dynamic_shared_bytes]) {
    return finding_at(
        report, row, Rule::dynamic_unknown,
        "without PTX, any dynamic shared memory goes unseen; --dynamic-smem counts it");
  }
  return std::nullopt;
}

void check_budgets(Report& report, const Policy& policy) {
  std::set<std::pair<const BudgetRule*, std::string_view>> used;
  Sums sums;
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    const Kernel& kernel = report.kernels[row];
    const std::vector<const BudgetRule*> rules = rules_for(policy, kernel);
    for (const BudgetRule* rule : rules) {
      used.emplace(rule, "");
      for (const std::string& glob : rule->kernel_globs) {
        if (matches_kernel(glob, names_of(kernel.name, kernel.demangled))) {
          used.emplace(rule, glob);
        }
      }
    }
    check_rules(report, row, std::span(rules).first(rules.size() - 1), sums);
    check_rules(report, row, std::span(rules).last(1), sums);
  }
  for (const BudgetRule& rule : policy.file.rules) {
    for (const std::string& glob :
         rule.kernel_globs.empty() ? std::vector<std::string>(1) : rule.kernel_globs) {
      if (!used.contains({&rule, glob})) {
        report.findings.push_back(
            {.rule = Rule::unused_budget,
             .message = glob.empty() ? "this rule matches no kernel"
                                     : formatted("this rule's '{}' matches no kernel", glob),
             .location = rule.location});
      }
    }
  }
}

void refuse_omissions(Report& report) {
  for (Finding& finding : report.findings) {
    if ((finding.rule == Rule::unattributed && !finding.row) ||
        finding.rule == Rule::not_measurable) {
      finding.message += formatted("; a gate cannot pass without it, unless you --allow {}",
                                   info_of(finding.rule).name);
      finding.rule = Rule::unknown_figure;
      finding.severity = Severity::error;
    }
  }
  if (report.omitted_rows != 0) {
    report.findings.push_back(
        {.rule = Rule::unknown_figure,
         .message =
             formatted("a report that was saved with --top lacks {}, so a gate cannot use it",
                       counted(report.omitted_rows, "row"))});
  }
}

} // namespace ptxres
