#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"
#include "ptxres/tune/tune.h"

namespace ptxres {

ExitCode run_tune(const Options& options) {
  Case read = read_case(options, Question::other);
  const Tunings tunings = tune(read.report, options.gather.tools);
  const Sheet sheet = judged(std::move(read), tunings.findings);
  return deliver(options, sheet, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_tunings_text(out, terminal, sheet, tunings.kernels);
    } else {
      write_tunings_json(out, sheet, tunings.kernels);
    }
  });
}

} // namespace ptxres
