#pragma once

#include "ptxres/model/report.h"

#include <span>
#include <vector>

/// A report by kernels rather than by rows: each kernel of each translation unit once.
namespace ptxres {

/// The code that the row's figures are of. PTX stands as the architecture that it is accounted for.
/// The row must have an architecture.
GpuCode code_of(const KernelFacts& row);
/// The same for each of a range of pointers to rows, but for those without an architecture.
template <typename Rows> std::vector<GpuCode> code_of_each(const Rows& rows) {
  std::vector<GpuCode> builds;
  for (const KernelFacts* row : rows) {
    if (row->arch) {
      builds.push_back(code_of(*row));
    }
  }
  return builds;
}
/// Whether, of these builds of one kernel, the GPU runs the row's.
bool is_run_by(Arch gpu, const KernelFacts& row, std::span<const GpuCode> builds);
/// The row's `stored`, or where that is not known, the row's own code.
StoredCode stored_of(const KernelFacts& row);
ListedKernel listing_of(const KernelFacts& row, const ModuleInfo& module);
/// The same for all the builds of one kernel in one translation unit.
std::string unit_key(const ListedKernel& kernel);

struct CatalogueEntry : ListedKernel {
  std::vector<std::size_t> rows;
  /// Outside a fatbin: the code that all such files hold under this name, its own included.
  std::vector<GpuCode> in_any_file;
};

/// Rows with no architecture are left out.
std::vector<CatalogueEntry> catalogue_of(const Report& report);
/// The code that the GPU would run, from whichever file has it; null for none.
const GpuCode* code_in_any_file(Arch gpu, const CatalogueEntry& kernel);

} // namespace ptxres
