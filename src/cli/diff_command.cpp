#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"

namespace ptxres {

ExitCode run_diff(const Options& options) {
  constexpr std::size_t long_diff = 100;
  Case read =
      read_case(options, options.fail_on_regression ? Question::regressed : Question::changed);
  Verdict verdict = judge(read.report, read.criteria, read.findings);
  const Diff diff = std::move(verdict.diff).value();
  if (shows_only_findings(options.format)) {
    append_moving(verdict.findings, std::move(verdict.remarks));
  }
  const Report& before = read.criteria.reference.value().report;
  const Sheet after = sheet_of(std::move(read.report), std::move(verdict));

  return deliver(options, after, [&](Output& out, const Terminal& terminal) {
    switch (options.format) {
    case Format::text:
      return write_diff_text(
          out, terminal, before, after, diff,
          options.extent == Extent::summary ||
              (options.extent == Extent::by_length && terminal.is_screen &&
               diff.changed.size() + diff.added.size() + diff.removed.size() > long_diff));
    case Format::json:
      return write_diff_json(out, before, after, diff);
    case Format::csv:
      return write_diff_csv(out, before, after, diff);
    case Format::markdown:
      return write_diff_markdown(out, before, after, diff, options.extent == Extent::summary);
    default:
      return write_sheet_as(options.format, out, after);
    }
  });
}

} // namespace ptxres
