#include "ptxres/check/gpus.h"
#include "ptxres/check/tighten.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/store/store.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/platform/file.h"

#include <algorithm>
#include <filesystem>

namespace ptxres {
namespace {

void save_baseline(const Report& baseline, const std::string& path) {
  emit(path, [&](Output& out, const Terminal& /*terminal*/) { write_baseline(out, baseline); });
}

void take_baseline_step(const Case& read, const Verdict& verdict, const Options& options) {
  const Selection& selection = options.gather.selection;
  std::error_code failure;
  if (verdict.baseline_step == BaselineStep::write && !selection.kernel_globs.empty() &&
      std::filesystem::is_regular_file(options.new_baseline_path, failure) &&
      !std::filesystem::is_empty(options.new_baseline_path, failure)) {
    const Report whole = read_baseline(options.new_baseline_path, {});
    if (const auto fault = std::ranges::find_if(whole.observations, &Finding::is_open);
        fault != whole.observations.end()) {
      throw Error("its other kernels cannot be kept: " + fault->message, fault->location);
    }
    save_baseline(with_unselected(read.report, whole, selection), options.new_baseline_path);
  } else if (verdict.baseline_step == BaselineStep::write) {
    save_baseline(read.report, options.new_baseline_path);
  } else if (verdict.baseline_step == BaselineStep::tighten) {
    const Report whole = read_baseline(options.baseline_path, {});
    save_baseline(tightened(read.report, {&read.criteria.reference.value().report, &whole,
                                          &verdict.diff.value(), &selection}),
                  options.new_baseline_path);
  }
}

/// Only binaries show all their code, and only an unfiltered run reads it all.
GpuMatrix matrix_for_page(const Report& report, const Options& options) {
  const Selection& selection = options.gather.selection;
  if (options.format != Format::html || report.stored_bytes.empty() || !selection.filters.empty()) {
    return {};
  }
  return survey_gpus(report, selection.gpus.empty() ? well_known_gpus() : selection.gpus,
                     options.gather.tools.jobs)
      .matrix;
}

void write(Output& out, const Terminal& terminal, const Sheet& sheet, const Options& options,
           const Policy& policy) {
  const Arrangement& order = options.arrangement;
  if (shows_summary(options, sheet, terminal) && options.format == Format::markdown) {
    write_summary_markdown(out, sheet, policy);
  } else if (shows_summary(options, sheet, terminal)) {
    write_summary(out, terminal, sheet, policy, options.extent != Extent::summary);
  } else if (options.format != Format::text) {
    write_sheet_as(options.format, out, sheet);
  } else if (options.verb == Verb::explain) {
    write_explanation(out, terminal, sheet);
  } else if (sheet.groups && !sheet.groups->empty()) {
    write_groups_text(out, terminal, *sheet.groups);
  } else {
    write_report_text(out, terminal, sheet, options.gpus,
                      order.sort || order.top || order.sort_by_occupancy);
  }
}

} // namespace

ExitCode run_report(const Options& options) {
  Case read = read_case(options, Question::fits);
  Verdict verdict = judge(read.report, read.criteria, read.findings);

  bool wrote_baseline = false;
  try {
    take_baseline_step(read, verdict, options);
    wrote_baseline = verdict.baseline_step != BaselineStep::none;
  } catch (const Error& error) {
    verdict = with_failure(std::move(verdict), finding_of(error, options.new_baseline_path));
  }
  GpuMatrix matrix = matrix_for_page(read.report, options);
  Sheet sheet = sheet_of(std::move(read.report), std::move(verdict), options.arrangement);
  sheet.matrix = std::move(matrix);
  return deliver(options, sheet, [&](Output& out, const Terminal& terminal) {
    write(out, terminal, sheet, options, read.criteria.policy);
    if (wrote_baseline && options.format == Format::text && options.new_baseline_path != "-") {
      out.line("\nWrote the baseline {}.", printable(options.new_baseline_path));
    }
  });
}

} // namespace ptxres
