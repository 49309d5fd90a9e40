#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/names.h"
#include "ptxres/support/file.h"
#include "ptxres/support/text.h"

#include <algorithm>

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

void write(Output& out, const Terminal& terminal, const Report& report, const Options& options) {
  const Arrangement& order = options.arrangement;
  if (options.format != Format::text) {
    write_report_as(options, out, report);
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
  Loaded loaded = load_report(options, options.analysis);
  Report& report = loaded.report;
  check(report, options, loaded.policy);
  apply_treatments(report, loaded.policy);
  arrange(report, options.arrangement);
  return deliver(options, report, [&](Output& out, const Terminal& terminal) {
    write(out, terminal, report, options);
  });
}

} // namespace ptxres
