#include "ptxres/gather/readers.h"
#include "ptxres/model/catalogue.h"
#include "ptxres/store/store.h"

#include <algorithm>

namespace ptxres {

Evidence evidence_of(const SavedReportUnit& unit, const Context& context) {
  const Selection& selection = context.options->selection;
  Evidence saved = read_saved_report(SourceText(unit.file.path, load(unit.file)));
  std::vector<std::size_t> kept;
  for (std::size_t row = 0; row < saved.kernels.size(); ++row) {
    if (const KernelFacts& kernel = saved.kernels[row];
        selects_arch(selection, kernel.arch) && selects_kernel(selection, kernel.name)) {
      kept.push_back(row);
    } else if (!selection.gpus.empty()) {
      saved.rowless.push_back(listing_of(kernel, saved.modules[kernel.module]));
    }
  }
  std::erase_if(saved.rowless, [&](const ListedKernel& kernel) {
    return kernel.stored.code.empty() || !selects_kernel(selection, kernel.name);
  });
  // What was said of the GPUs that it was saved for is worked out anew for those that are named
  // now.
  const bool knows_code =
      std::ranges::any_of(saved.kernels,
                          [](const KernelFacts& kernel) { return !kernel.stored.code.empty(); }) ||
      saved.kernels.empty();
  std::erase_if(saved.observations, [&](const Finding& finding) {
    return finding.rule == Rule::jit || finding.rule == Rule::driver_too_old ||
           (finding.rule == Rule::no_code_for_gpu && knows_code && !selection.gpus.empty());
  });
  std::erase_if(saved.observations, [&](const Finding& finding) {
    return finding.row ? !std::ranges::binary_search(kept, *finding.row)
                       : !finding.kernel.empty() && !selects_kernel(selection, finding.kernel);
  });
  std::erase_if(saved.omissions, [&](const Omission& omission) {
    return !omission.kernel.empty() && !selects_kernel(selection, omission.kernel);
  });
  keep_rows(saved.kernels, saved.observations, kept);
  if (context.options->tools.require_ptxas &&
      std::ranges::any_of(saved.kernels, [](const KernelFacts& kernel) {
        return !kernel.saved->usage[Metric::registers];
      })) {
    saved.observations.push_back(
        {.rule = Rule::tool_failed,
         .message = "it was saved without the figures of ptxas, which --require-ptxas asks for",
         .location = {.file = unit.file.path}});
  }
  return saved;
}

} // namespace ptxres
