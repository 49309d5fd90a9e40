#pragma once

#include "ptxres/model/finding.h"
#include "ptxres/model/ledger.h"
#include "ptxres/model/measurement.h"
#include "ptxres/target/occupancy.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ptxres {

/// The version of every JSON document that ptxres writes.
inline constexpr std::uint64_t schema_version = 1;

/// One translation unit for one architecture.
struct ModuleInfo {
  std::string path;
  /// Which part of a binary it is.
  std::string member;
  std::optional<Arch> arch;
  std::optional<Version> ptx_version;
  Toolchain toolchain;
  ModuleLedger ledger;
};

/// A gap between predicted and measured.
struct Difference {
  Metric metric = Metric::shared_bytes;
  /// Measured less predicted.
  std::int64_t delta = 0;
  std::string cause;
  std::string message;
};

/// One row of a report: a kernel of one input, for one architecture.
struct Kernel {
  std::string name;
  std::string demangled;
  std::string id;
  std::string path;
  std::size_t module = 0;
  std::optional<Arch> arch;
  /// The PTX's own `.target`.
  std::optional<Arch> target;
  /// Whether it is known to have internal linkage, so that other files may reuse its name.
  bool internal = false;
  /// Its definition: in the CUDA source where that is known, else in the PTX.
  Location location;
  std::optional<Ledger> predicted;
  std::optional<Measurement> measured;
  /// Measured where known, else predicted.
  Figures usage;
  /// The figures of `usage` that the real ones can exceed.
  MetricSet lower_bounds;
  /// The hardware limits that apply.
  Figures limits;
  std::vector<Difference> differences;
  /// Those that the PTX shows, then any more that the toolchain names.
  std::vector<Callee> callees;
  LaunchBounds bounds;
  /// A block size that came with the input.
  std::optional<Block> block;
  std::optional<Launch> launch;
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

struct Report {
  std::vector<ModuleInfo> modules;
  std::vector<Kernel> kernels;
  std::vector<Finding> findings;
  /// The rows that `--top` left out.
  std::uint64_t omitted_rows = 0;
  /// Only with `--group`.
  std::optional<std::vector<Group>> groups;
};

std::optional<std::uint64_t> predicted_figure(const Kernel& kernel, Metric metric);
std::optional<std::uint64_t> measured_figure(const Kernel& kernel, Metric metric);
/// Whether `usage` holds only an estimate of the metric.
bool is_estimated(const Kernel& kernel, Metric metric);
bool is_provisional(const Kernel& kernel);

/// Sets the dynamic shared memory, known or not, and the total that follows from it.
void set_dynamic_shared(Kernel& kernel, std::optional<std::uint64_t> bytes);
Demand demand_of(const Kernel& kernel);

/// The variables behind a metric, if the row has them.
const Layout* layout_behind(const Report& report, const Kernel& kernel, Metric metric);

/// What a glob can pick a kernel by: its mangled, demangled, qualified and bare names, the last two
/// with and without template arguments.
using KernelNames = std::array<std::string, 6>;
KernelNames names_of(std::string_view name, std::string_view demangled);
bool matches_kernel(std::string_view glob, const KernelNames& names);

/// A finding placed at one row.
Finding finding_at(const Report& report, std::size_t row, Rule rule, std::string message);

/// Moves `part` onto the end of `report`, keeping its indices right.
void append(Report& report, Report&& part);

/// Keeps these rows, in this order. Findings about other rows stay, without their row.
void keep_rows(Report& report, std::span<const std::size_t> rows);

/// "sm_80", or "unknown" for a log that names none.
std::string arch_label(const std::optional<Arch>& arch);

} // namespace ptxres
