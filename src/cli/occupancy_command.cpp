#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"

namespace ptxres {

ExitCode run_occupancy(const Options& options) {
  const Sheet sheet = judged(read_case(options, Question::fits));
  return deliver(options, sheet, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_occupancy_text(out, terminal, sheet, options.gpus);
    } else if (options.inputs.empty()) {
      write_launches_json(out, sheet);
    } else {
      write_report_json(out, sheet);
    }
  });
}

} // namespace ptxres
