#include "ptxres/check/gpus.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/gpu_matrix.h"

namespace ptxres {
namespace {

/// `--arch` names the GPUs to ask about. The sizes and the counts still need all the code.
Options reading_everything(Options options) {
  Selection& selection = options.gather.selection;
  selection = {.kernel_globs = selection.kernel_globs,
               .source_globs = selection.source_globs,
               .driver = selection.driver};
  options.gather.assembles = false;
  return options;
}

/// Warnings about a kernel's figures are the report's business.
void drop_other_observations(Report& report) {
  std::erase_if(report.observations, [&](const Finding& finding) {
    return (info_of(finding.rule).kind == RuleKind::observation &&
            finding.severity != Severity::error) ||
           finding.rule == Rule::target_moved || finding.rule == Rule::no_code_for_gpu ||
           (finding.rule == Rule::no_kernels && !report.rowless.empty());
  });
}

/// Each kernel that a GPU runs is one check.
Tally with_kernels_counted(Tally tally, const GpuMatrix& matrix) {
  for (const GpuRow& row : matrix.gpus) {
    for (const FileOnGpu& file : row.files) {
      tally.within += file.native + file.jit - file.cannot_launch;
    }
  }
  tally.status = tally.status == Status::unchecked ? Status::passed : tally.status;
  return tally;
}

} // namespace

ExitCode run_gpus(const Options& options) {
  const bool names_gpus = !options.gpus.empty();
  const bool is_gate = names_gpus || options.gather.selection.driver;
  const std::vector<Gpu> gpus = names_gpus ? options.gpus : well_known_gpus();
  Case read = read_case(reading_everything(options), is_gate ? Question::runs : Question::other);
  drop_other_observations(read.report);
  read.criteria.selection.gpus = options.gpus;
  GpuSurvey survey = survey_gpus(read.report, gpus, options.gather.tools.jobs);
  std::vector<Finding> findings =
      names_gpus ? std::move(survey.findings) : driver_findings(read.report, gpus, read.criteria);

  Sheet sheet = judged(std::move(read), std::move(findings));
  sheet.matrix = std::move(survey.matrix);
  sheet.tally = is_gate ? with_kernels_counted(sheet.tally, sheet.matrix) : sheet.tally;
  return deliver(options, sheet, [&](Output& out, const Terminal& terminal) {
    switch (options.format) {
    case Format::json:
      return write_gpus_json(out, sheet);
    case Format::markdown:
      return write_gpus_markdown(out, sheet);
    case Format::html:
      return write_html(out, sheet, true);
    default:
      return write_gpus_text(out, terminal, sheet);
    }
  });
}

} // namespace ptxres
