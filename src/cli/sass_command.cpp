#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/cli/pipeline.h"
#include "ptxres/render/formats.h"
#include "ptxres/sass/sass.h"

namespace ptxres {

ExitCode run_sass(const Options& options) {
  Case read = read_case(options, Question::other);
  const Disassemblies code = disassemble_rows(read.report, options.gather.tools);
  const Sheet sheet = judged(std::move(read), code.findings);
  return deliver(options, sheet, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_disassembly_text(out, terminal, sheet, code.kernels, options.listing);
    } else {
      write_disassembly_json(out, sheet, code.kernels, options.listing);
    }
  });
}

} // namespace ptxres
