#pragma once

#include "ptxres/model/gpu_matrix.h"
#include "ptxres/model/report.h"
#include "ptxres/model/verdict.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxres {

/// How the rows are shown. Checks see every row, whatever is chosen here.
struct Arrangement {
  /// Largest first, unknown last.
  std::optional<Metric> sort;
  bool sort_by_occupancy = false;
  std::optional<std::size_t> top;
  /// Total the rows by template. `sort` and `top` then apply to the groups.
  bool group = false;
};

/// The instantiations of one template and the copies of one kernel, totalled.
struct Group {
  std::string name;
  /// Distinct kernels, and all rows: each kernel counts once for every architecture and copy.
  std::uint64_t instantiations = 0;
  std::uint64_t rows = 0;
  /// The rows that repeat a kernel for the same architecture, and the code that they take.
  std::uint64_t copies = 0;
  std::uint64_t copied_code_bytes = 0;
  /// The sum of `code_bytes`, and the largest of every other metric.
  Figures usage;
};

/// A judged report as it is shown, which is what every format writes.
struct Sheet {
  std::vector<ModuleInfo> modules;
  std::vector<Kernel> kernels;
  /// The verdict's.
  std::vector<Finding> findings;
  std::vector<Finding> allowed;
  Tally tally;
  std::vector<Omission> omissions;
  /// The rows that `--top` left out, now or when the report was saved.
  std::uint64_t omitted_rows = 0;
  /// Those left out now. Findings still name them, and a name that is shown must differ from
  /// theirs.
  std::vector<Kernel> omitted_kernels;
  /// Only with `--group`.
  std::optional<std::vector<Group>> groups;
  /// The first input, for formats that must put every finding in some file.
  std::string first_file;
  std::vector<ListedKernel> rowless;
  /// Only for `gpus`, and for the HTML page.
  GpuMatrix matrix;
};

Sheet sheet_of(Report report, Verdict verdict, const Arrangement& arrangement = {});

/// Those that are shown, and then the others.
std::vector<const Kernel*> all_rows(const Sheet& sheet);

std::optional<std::size_t> index_in_all_rows(const Sheet& sheet, const Finding& finding);
/// The row that a finding is about, shown or not; null for none.
const Kernel* kernel_of(const Sheet& sheet, const Finding& finding);

} // namespace ptxres
