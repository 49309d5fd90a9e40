#include "ptxres/cli/commands.h"

#include "ptxres/analysis/tune.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"

#include <vector>

namespace ptxres {

ExitCode run_tune(const Options& options) {
  const Policy policy = load_policy(options);
  AnalysisOptions wanted = options.analysis;
  wanted.keep_artifacts = wanted.tools.require_ptxas = true;
  Analysis analysis = load_inputs(options.inputs, wanted, policy);
  const std::vector<Tuning> tunings = tune(analysis, wanted.tools);
  apply_treatments(analysis.report, policy);
  return deliver(options, analysis.report, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_tunings_text(out, terminal, analysis.report, tunings);
    } else {
      write_tunings_json(out, analysis.report, tunings);
    }
  });
}

} // namespace ptxres
