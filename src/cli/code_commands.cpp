#include "ptxres/analysis/sass.h"
#include "ptxres/analysis/tune.h"
#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"

/// The two commands that go on to run tools on what the analysis found.
namespace ptxres {

ExitCode run_tune(const Options& options) {
  const Policy policy = load_policy(options);
  AnalysisOptions wanted = options.analysis;
  wanted.keep_artifacts = wanted.tools.require_ptxas = true;
  Analysis analysis = load_inputs(options.inputs, wanted, policy);
  const std::vector<Tuning> tunings = tune(analysis, wanted.tools);
  apply_treatments(analysis.report, policy);
  return deliver(options, analysis.report, [&](Output& out, const Terminal& terminal) {
    options.format == Format::text ? write_tunings_text(out, terminal, analysis.report, tunings)
                                   : write_tunings_json(out, analysis.report, tunings);
  });
}

ExitCode run_sass(const Options& options) {
  const Policy policy = load_policy(options);
  AnalysisOptions wanted = options.analysis;
  wanted.keep_artifacts = wanted.line_info = true;
  Analysis analysis = load_inputs(options.inputs, wanted, policy);
  const std::vector<Disassembly> kernels = disassemble_rows(analysis, wanted.tools);
  apply_treatments(analysis.report, policy);
  return deliver(options, analysis.report, [&](Output& out, const Terminal& terminal) {
    options.format == Format::text
        ? write_disassembly_text(out, terminal, analysis.report, kernels, options.listing)
        : write_disassembly_json(out, analysis.report, kernels, options.listing);
  });
}

} // namespace ptxres
