#include "ptxres/cli/commands.h"

#include "ptxres/analysis/sass.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"

#include <vector>

namespace ptxres {

ExitCode run_sass(const Options& options) {
  const Policy policy = load_policy(options);
  AnalysisOptions wanted = options.analysis;
  wanted.keep_artifacts = wanted.line_info = true;
  Analysis analysis = load_inputs(options.inputs, wanted, policy);
  const std::vector<Disassembly> kernels = disassemble_rows(analysis, wanted.tools);
  apply_treatments(analysis.report, policy);
  return deliver(options, analysis.report, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_disassembly_text(out, terminal, analysis.report, kernels, options.listing);
    } else {
      write_disassembly_json(out, analysis.report, kernels, options.listing);
    }
  });
}

} // namespace ptxres
