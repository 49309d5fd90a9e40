#include "ptxres/join/steps.h"

#include <algorithm>
#include <map>

namespace ptxres {

std::vector<Evidence> with_gpus(std::vector<Evidence> all, const Selection& selection) {
  if (selection.gpus.empty()) {
    return all;
  }
  // The builds of one kernel for several architectures share a key.
  const auto key_of = [](const Evidence& part, const KernelFacts& kernel, const Gpu& gpu) {
    const Origin& origin = part.modules[kernel.module].origin;
    return std::tuple(gpu.label, origin.path, part_name(origin), kernel.name);
  };
  const auto rank_on = [](const Gpu& gpu, const KernelFacts& kernel) {
    // A driver compiles PTX only where it has no cubin.
    constexpr std::uint64_t compiled_already = 1U << 20U;
    const bool is_built = kernel.measured && kernel.measured->source != Source::ptxas;
    return kernel.arch && runs_cubin(gpu.arch, *kernel.arch)
               ? driver_rank(*kernel.arch) + (is_built ? compiled_already : 0)
               : 0;
  };
  std::map<std::tuple<std::string, std::string, std::string, std::string>, std::uint64_t> best;
  for (const Evidence& part : all) {
    for (const KernelFacts& kernel : part.kernels) {
      for (const Gpu& gpu : selection.gpus) {
        std::uint64_t& rank = best[key_of(part, kernel, gpu)];
        rank = std::max(rank, rank_on(gpu, kernel));
      }
    }
  }
  for (Evidence& part : all) {
    std::vector<std::size_t> kept;
    for (std::size_t row = 0; row < part.kernels.size(); ++row) {
      KernelFacts& kernel = part.kernels[row];
      kernel.gpus.clear();
      std::ranges::copy_if(selection.gpus, std::back_inserter(kernel.gpus), [&](const Gpu& gpu) {
        return rank_on(gpu, kernel) != 0 && rank_on(gpu, kernel) == best[key_of(part, kernel, gpu)];
      });
      if (!kernel.gpus.empty() || !kernel.arch || filters_in(selection, *kernel.arch)) {
        kept.push_back(row);
      }
    }
    std::erase_if(part.observations, [&](const Finding& finding) {
      return finding.row && !std::ranges::binary_search(kept, *finding.row);
    });
    keep_rows(part.kernels, part.observations, kept);
  }
  return all;
}

} // namespace ptxres
