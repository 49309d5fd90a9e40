#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"

namespace ptxres {

ExitCode run_lint(const Options& options) {
  const Sheet sheet = judged(read_case(options, Question::linted));
  return deliver(options, sheet, [&](Output& out, const Terminal& /*terminal*/) {
    if (options.format == Format::text) {
      write_lint_summary(out, sheet);
    } else {
      write_sheet_as(options.format, out, sheet);
    }
  });
}

} // namespace ptxres
