#include "ptxres/analysis/units.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/toolchain/log_figures.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// nvlink names no architecture when it links for one. ptxas's lines for the same kernel do, and
/// `--arch` can.
void label_archs(Log& log, const AnalysisOptions& options) {
  std::unordered_map<std::string, std::set<std::string>> named;
  for (const MeasuredKernel& kernel : log.kernels) {
    if (kernel.arch && kernel.measurement.source == Source::log) {
      named[kernel.name].insert(to_string(*kernel.arch));
    }
  }
  for (MeasuredKernel& kernel : log.kernels) {
    const auto archs =
        kernel.measurement.source == Source::nvlink ? named.find(kernel.name) : named.end();
    const std::optional<Arch> label =
        archs != named.end() && archs->second.size() == 1 ? parse_arch(*archs->second.begin())
        : options.archs.size() == 1                       ? std::optional(options.archs.front())
                                                          : std::nullopt;
    if (!kernel.arch && label) {
      assume_arch(kernel, *label);
    }
  }
}

void mark_unbounded_stacks(Log& log) {
  std::set<std::string_view> unbounded;
  for (const Finding& finding : log.findings) {
    if (finding.rule == Rule::unbounded_stack) {
      unbounded.insert(finding.kernel);
    }
  }
  for (MeasuredKernel& kernel : log.kernels) {
    kernel.measurement.unbounded_stack = unbounded.contains(kernel.name);
  }
}

/// A finding gets a row only where one row alone has its kernel's name.
void add_log_findings(std::vector<Finding> findings, const AnalysisOptions& options,
                      Report& report) {
  std::unordered_multimap<std::string_view, std::size_t> rows;
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    rows.emplace(report.kernels[row].name, row);
  }
  for (Finding& finding : findings) {
    const std::size_t count = rows.count(finding.kernel);
    if (count == 1) {
      finding.row = rows.find(finding.kernel)->second;
      if (finding.rule == Rule::shared_limit && finding.limit) {
        report.kernels[*finding.row].limits.set(Metric::shared_bytes, finding.limit);
      }
    }
    const bool repeats_row = finding.rule == Rule::unbounded_stack && count != 0;
    if (!repeats_row && (finding.kernel.empty() ||
                         selects_kernel(options, finding.kernel, demangle(finding.kernel)))) {
      report.findings.push_back(std::move(finding));
    }
  }
}

} // namespace

void analyse_unit(const LogUnit& unit, const UnitContext& context, Analysis& out) {
  const std::shared_ptr<InputFile> file =
      unit.pipe ? unit.pipe : std::make_shared<InputFile>(unit.path);
  Log log = read_log(*file, unit.path);
  if (!log.recognised && !unit.discovered) {
    const SourceText start(unit.path, buffer_of(std::string(file->head())));
    throw start.error_at(0, trim(start.text()).empty()
                                ? "the file is empty"
                                : "not PTX, a CUDA binary or a log with ptxas lines; a build "
                                  "prints those with -Xptxas -v");
  }
  add_log(std::move(log), unit.path, context, out);
}

void add_log(Log log, const std::string& path, const UnitContext& context, Analysis& out) {
  const AnalysisOptions& options = *context.options;
  label_archs(log, options);
  mark_unbounded_stacks(log);
  for (auto kernel = log.kernels.begin(); kernel != log.kernels.end();) {
    const auto end = std::find_if(kernel, log.kernels.end(), [&](const MeasuredKernel& next) {
      return next.module != kernel->module || next.arch != kernel->arch;
    });
    if (!kernel->arch || selects_arch(options, *kernel->arch)) {
      ModuleFacts facts{.info = {.path = path, .arch = kernel->arch}};
      std::move(kernel, end, std::back_inserter(facts.measured.kernels));
      add_module(std::move(facts), context, out);
    }
    kernel = end;
  }
  for (const Callee& function : log.loose_functions) {
    if (function.spill_store_bytes > 0 && log.findings.size() < log.kernels.size() + 100) {
      log.findings.push_back({.rule = Rule::toolchain_note,
                              .message = formatted("this device function spills {} bytes, and the "
                                                   "log does not say which kernels call it",
                                                   function.spill_store_bytes.value_or(0)),
                              .location = {.file = path},
                              .kernel = function.name});
    }
  }
  add_log_findings(std::move(log.findings), options, out.report);
}

} // namespace ptxres
