#include "ptxres/model/report.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {

std::optional<std::uint64_t> predicted_figure(const Kernel& kernel, Metric metric) {
  return kernel.predicted ? kernel.predicted->figures[metric] : std::nullopt;
}

std::optional<std::uint64_t> measured_figure(const Kernel& kernel, Metric metric) {
  return kernel.measured ? kernel.measured->figures[metric] : std::nullopt;
}

bool is_estimated(const Kernel& kernel, Metric metric) {
  const Metric origin = metric == Metric::total_shared_bytes ? Metric::shared_bytes : metric;
  return kernel.usage[metric] && kernel.predicted && kernel.predicted->estimates.has(origin) &&
         !measured_figure(kernel, origin);
}

bool is_provisional(const Kernel& kernel) {
  return kernel.measured && kernel.measured->provisional;
}

void set_dynamic_shared(Kernel& kernel, std::optional<std::uint64_t> bytes) {
  kernel.usage.set(Metric::dynamic_shared_bytes, bytes);
  if (const std::optional<std::uint64_t> fixed = kernel.usage[Metric::shared_bytes]) {
    kernel.usage.set(Metric::total_shared_bytes, saturating_add(*fixed, bytes.value_or(0)));
  }
  const bool size_missing = !bytes && kernel.predicted && !kernel.predicted->dynamic_arrays.empty();
  if (size_missing || kernel.lower_bounds.has(Metric::shared_bytes)) {
    kernel.lower_bounds.add(Metric::total_shared_bytes);
  } else {
    kernel.lower_bounds.remove(Metric::total_shared_bytes);
  }
}

Demand demand_of(const Kernel& kernel) {
  // An estimate of barriers can be too high, which would spoil an upper bound on occupancy.
  return {.registers = kernel.usage[Metric::registers],
          .shared_bytes = kernel.usage[Metric::total_shared_bytes].value_or(0),
          .barriers = measured_figure(kernel, Metric::barriers).value_or(0)};
}

const Layout* layout_behind(const Report& report, const Kernel& kernel, Metric metric) {
  if (!kernel.predicted) {
    return nullptr;
  }
  switch (info_of(metric).gated_as.value_or(metric)) {
  case Metric::shared_bytes:
    return &kernel.predicted->shared;
  case Metric::param_bytes:
    return &kernel.predicted->param;
  case Metric::stack_bytes:
    return &kernel.predicted->local;
  case Metric::const_bytes:
    return &report.modules.at(kernel.module).ledger.constants;
  case Metric::global_bytes:
    return &report.modules.at(kernel.module).ledger.globals;
  default:
    return nullptr;
  }
}

KernelNames names_of(std::string_view name, std::string_view demangled) {
  const NameParts parts = split_name(demangled);
  const std::string base(parts.base);
  const std::string qualified = std::string(parts.scope) + base;
  const std::string arguments(parts.arguments);
  return {std::string(name), std::string(demangled), base,
          qualified,         base + arguments,       qualified + arguments};
}

bool matches_kernel(std::string_view glob, const KernelNames& names) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return matches_glob(glob, name); });
}

Finding finding_at(const Report& report, std::size_t row, Rule rule, std::string message) {
  const Kernel& kernel = report.kernels.at(row);
  return {.rule = rule,
          .message = std::move(message),
          .location = kernel.location,
          .kernel = kernel.name,
          .row = row};
}

void append(Report& report, Report&& part) {
  Report taken = std::move(part);
  report.omitted_rows += taken.omitted_rows;
  for (Finding& finding : taken.findings) {
    if (finding.row) {
      *finding.row += report.kernels.size();
    }
    report.findings.push_back(std::move(finding));
  }
  for (Kernel& kernel : taken.kernels) {
    kernel.module += report.modules.size();
  }
  append_moving(report.kernels, std::move(taken.kernels));
  append_moving(report.modules, std::move(taken.modules));
}

void keep_rows(Report& report, std::span<const std::size_t> rows) {
  if (rows.size() == report.kernels.size() && std::ranges::is_sorted(rows)) {
    return;
  }
  std::vector<std::optional<std::size_t>> new_row(report.kernels.size());
  std::vector<Kernel> kept;
  kept.reserve(rows.size());
  for (const std::size_t row : rows) {
    new_row[row] = kept.size();
    kept.push_back(std::move(report.kernels[row]));
  }
  report.kernels = std::move(kept);
  for (Finding& finding : report.findings) {
    finding.row = finding.row ? new_row[*finding.row] : std::nullopt;
  }
}

std::string arch_label(const std::optional<Arch>& arch) {
  return arch ? to_string(*arch) : "unknown";
}

} // namespace ptxres
