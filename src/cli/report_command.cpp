#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/names.h"
#include "ptxres/support/file.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

void note_rows(Report& report, const Report& holder, const std::vector<std::size_t>& rows,
               std::string_view what) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(rows.size(), most_named); ++i) {
    names.push_back(formatted("{} [{}]", short_name(holder.kernels[rows[i]].name),
                              arch_label(holder.kernels[rows[i]].arch)));
  }
  if (!rows.empty()) {
    report.findings.push_back(
        {.rule = Rule::kernels_changed,
         .message = formatted("{} {}: {}{}", counted(rows.size(), "kernel"), what,
                              join(names, ", "), rows.size() > most_named ? ", ..." : "")});
  }
}

void check_baseline(Report& report, const Options& options) {
  Report baseline;
  try {
    baseline = read_baseline(options.baseline_path, options.analysis);
  } catch (const Error& error) {
    report.findings.push_back(finding_of(error, options.baseline_path));
    return;
  }
  if (baseline.omitted_rows != 0) {
    report.findings.push_back(
        finding_of(Error("it was saved with --top, so it lacks kernels"), options.baseline_path));
  }
  const Diff diff = compare(baseline, report, options.tolerances, false);
  check_regressions(baseline, report, diff, options.baseline_path);
  note_comparability(baseline, report, diff);
  note_rows(report, report, diff.added, "not in the baseline");
  note_rows(report, baseline, diff.removed, "of the baseline not in this run");
}

/// `refusal` says why it must not be written, if it must not.
void save_baseline(Report& report, const std::string& path, const std::string& refusal) {
  try {
    if (!refusal.empty()) {
      throw Error("not written, because " + refusal);
    }
    emit(path, [&](Output& out, const Terminal& /*terminal*/) { write_baseline(out, report); });
  } catch (const Error& error) {
    report.findings.push_back(finding_of(error, path));
  }
}

void check(Report& report, const Options& options, const Policy& policy) {
  apply_treatments(report, policy);
  if (has_budgets(policy) || !options.baseline_path.empty() || !options.new_baseline_path.empty()) {
    refuse_omissions(report);
  }
  const bool complete = exit_code_of(report.findings) != ExitCode::unanswered;
  check_hardware(report);
  check_budgets(report, policy);
  if (!options.baseline_path.empty()) {
    check_baseline(report, options);
  }
  // Overwriting the baseline that a run has just failed against would let a retry pass.
  apply_treatments(report, policy);
  const bool would_hide_failure = is_same_file(options.baseline_path, options.new_baseline_path) &&
                                  exit_code_of(report.findings) != ExitCode::passed;
  if (!options.new_baseline_path.empty() && !would_hide_failure) {
    save_baseline(report, options.new_baseline_path, complete ? "" : "the report is incomplete");
  }
}

/// Keeps the rows that lint has read.
void require_ptx(Report& report) {
  std::vector<std::size_t> linted;
  std::set<std::string> unread;
  for (const Kernel& kernel : report.kernels) {
    unread.insert(kernel.name);
  }
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    if (report.kernels[row].predicted) {
      linted.push_back(row);
      unread.erase(report.kernels[row].name);
    }
  }
  keep_rows(report, linted);
  if (!unread.empty() && !linted.empty()) {
    report.findings.push_back({.rule = Rule::not_measurable,
                               .message = formatted("there is no PTX for {}, which lint needs",
                                                    counted(unread.size(), "kernel"))});
  }
  const bool has_ptx = std::ranges::any_of(
      report.modules, [](const ModuleInfo& module) { return module.ptx_version.has_value(); });
  if (!has_ptx && exit_code_of(report.findings) != ExitCode::unanswered) {
    report.findings.push_back(
        {.rule = Rule::no_kernels, .message = "lint reads PTX, and these inputs have none"});
  }
}

void write_text(Output& out, const Terminal& terminal, const Report& report,
                const Options& options) {
  const Arrangement& order = options.arrangement;
  if (options.verb == Verb::lint) {
    const auto count = [&](Severity severity) {
      return static_cast<std::uint64_t>(
          std::ranges::count(report.findings, severity, &Finding::severity));
    };
    out.line("{} checked: {}, {}.", counted(report.kernels.size(), "kernel"),
             counted(count(Severity::error), "error"),
             counted(count(Severity::warning), "warning"));
  } else if (options.verb == Verb::explain) {
    write_explanation(out, terminal, report);
  } else if (report.groups && !report.groups->empty()) {
    write_groups_text(out, terminal, *report.groups);
  } else {
    write_report_text(out, terminal, report, options.gpus,
                      order.sort || order.top || order.sort_by_occupancy);
  }
}

} // namespace

ExitCode run_report(const Options& options) {
  Policy policy{.command_line = options.budget};
  std::optional<Finding> bad_budget;
  try {
    policy = load_policy(options);
  } catch (const Error& error) {
    bad_budget = finding_of(error, options.budget_path);
  }
  AnalysisOptions analysis = options.analysis;
  analysis.lint = analysis.line_info = options.verb == Verb::lint;
  Report report = load_inputs(options.inputs, analysis, policy).report;
  if (bad_budget) {
    report.findings.push_back(std::move(*bad_budget));
  }
  analysis.lint ? require_ptx(report) : check(report, options, policy);
  apply_treatments(report, policy);
  arrange(report, options.arrangement);
  return deliver(options, report, [&](Output& out, const Terminal& terminal) {
    options.format == Format::text ? write_text(out, terminal, report, options)
                                   : write_report_as(options, out, report);
  });
}

} // namespace ptxres
