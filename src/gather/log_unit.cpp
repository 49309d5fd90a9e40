#include "ptxres/gather/halves.h"
#include "ptxres/gather/images.h"
#include "ptxres/gather/stored_code.h"
#include "ptxres/logs/log_figures.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// nvlink names no architecture when it links for one. ptxas's lines for the same kernel do, and
/// `--arch` can.
std::vector<MeasuredKernel> with_archs(std::vector<MeasuredKernel> kernels,
                                       const Selection& selection) {
  std::unordered_map<std::string, std::vector<Arch>> named;
  for (const MeasuredKernel& kernel : kernels) {
    if (kernel.arch && kernel.measurement.source == Source::log &&
        std::ranges::count(named[kernel.name], kernel.arch) == 0) {
      named[kernel.name].push_back(*kernel.arch);
    }
  }
  for (MeasuredKernel& kernel : kernels) {
    const bool is_named =
        kernel.measurement.source == Source::nvlink && named[kernel.name].size() == 1;
    if (const std::vector<Arch>& archs = is_named ? named[kernel.name] : selection.archs;
        !kernel.arch && archs.size() == 1) {
      kernel.arch = archs.front();
      kernel.measurement = assuming_arch(std::move(kernel.measurement), archs.front());
    }
  }
  return kernels;
}

std::vector<Finding> notes_on_loose_functions(const Log& log, const std::string& path) {
  constexpr std::size_t most_notes = 100;
  std::vector<Finding> notes;
  for (const Callee& function : log.loose_functions) {
    if (function.spill_store_bytes > 0 && notes.size() < log.kernels.size() + most_notes) {
      notes.push_back(
          {.rule = Rule::toolchain_note,
           .message = formatted("this device function spills {} bytes, and the log does "
                                "not say which kernels call it",
                                function.spill_store_bytes.value_or(0)),
           .location = {.file = path},
           .kernel = function.name});
    }
  }
  return notes;
}

/// One module for each run of a tool.
Evidence modules_of(std::vector<MeasuredKernel> kernels, const std::string& path,
                    const Selection& selection) {
  const GatherOptions options{.selection = selection};
  std::vector<Image> builds;
  for (const MeasuredKernel& kernel : kernels) {
    if (std::ranges::count(builds, kernel.arch, &Image::arch) == 0) {
      builds.push_back({.arch = kernel.arch});
    }
  }
  std::vector<Evidence> modules{
      {.observations = choose_images(builds, {path}, selection).findings}};
  for (auto kernel = kernels.begin(); kernel != kernels.end();) {
    const auto end = std::find_if(kernel, kernels.end(), [&](const MeasuredKernel& next) {
      return next.module != kernel->module || next.arch != kernel->arch;
    });
    if (selects_arch(selection, kernel->arch)) {
      Halves halves{.origin = {path}, .arch = kernel->arch};
      std::move(kernel, end, std::back_inserter(halves.measured.log.kernels));
      modules.push_back(module_evidence(std::move(halves), options));
    } else {
      modules.push_back(
          rowless_kernels({kernel, end}, kernel->arch.value(), CodeHolder::log, {path}, selection));
    }
    kernel = end;
  }
  return concatenated(std::move(modules));
}

/// One recursive function makes nvlink warn of every kernel that can reach it.
std::vector<Finding> with_one_stack_warning(std::vector<Finding> findings) {
  const auto is_warning = [](const Finding& finding) {
    return finding.rule == Rule::unbounded_stack;
  };
  if (const auto first = std::ranges::find_if(findings, is_warning); first != findings.end()) {
    const auto others = std::ranges::remove_if(std::next(first), findings.end(), is_warning);
    first->message += others.empty() ? "" : formatted(", nor for {} more", others.size());
    findings.erase(others.begin(), others.end());
  }
  return findings;
}

} // namespace

Evidence evidence_of(Log log, const std::string& path, const Selection& selection) {
  append_moving(log.findings, notes_on_loose_functions(log, path));
  Evidence evidence = modules_of(with_archs(std::move(log.kernels), selection), path, selection);
  std::unordered_multimap<std::string_view, std::size_t> rows;
  for (std::size_t row = 0; row < evidence.kernels.size(); ++row) {
    rows.emplace(evidence.kernels[row].name, row);
  }
  for (Finding& finding : log.findings) {
    // A finding gets a row only where one row alone has its kernel's name.
    const std::size_t count = rows.count(finding.kernel);
    finding.row = count == 1 ? std::optional(rows.find(finding.kernel)->second) : std::nullopt;
    const bool is_in_rows = finding.rule == Rule::unbounded_stack && count != 0;
    if (!is_in_rows && (finding.kernel.empty() || selects_kernel(selection, finding.kernel))) {
      evidence.observations.push_back(std::move(finding));
    }
  }
  std::ranges::copy_if(
      log.omissions, std::back_inserter(evidence.omissions), [&](const Omission& omission) {
        return omission.kernel.empty() || selects_kernel(selection, omission.kernel);
      });
  evidence.observations = with_one_stack_warning(std::move(evidence.observations));
  evidence.files = {path};
  return evidence;
}

Evidence evidence_of(const LogUnit& unit, const Context& context) {
  const std::shared_ptr<InputFile> file =
      unit.pipe ? unit.pipe : std::make_shared<InputFile>(unit.path);
  Log log = read_log(*file, unit.path);
  log.has_paste &= !unit.measures_only;
  if (log.has_paste && file->can_be_read_again()) {
    return evidence_of(
        PasteUnit{{unit.path, unit.pipe ? std::optional(file->read_all()) : std::nullopt}},
        context);
  }
  if (log.has_paste) {
    log.recognised = true;
    log.omissions.push_back(
        {.reason =
             "PTX or cuobjdump's figures this far into a pipe are not read; save it to a file",
         .location = {.file = unit.path}});
  }
  // A build's log is judged by its figures, whatever its tests went on to print.
  if (!unit.found && !unit.measures_only && log.kernels.empty() && !log.run_time_errors.empty()) {
    log.recognised = true;
    append_moving(log.findings, std::exchange(log.run_time_errors, {}));
  }
  if (log.recognised) {
    return evidence_of(unit.found ? std::move(log) : with_fragments_as_kernels(std::move(log)),
                       unit.path, context.options->selection);
  }
  if (unit.found) {
    return {};
  }
  const SourceText start(unit.path, buffer_of(std::string(file->head())));
  throw start.error_at(0, trim(start.text()).empty()
                              ? "the file is empty"
                              : "not PTX, a CUDA binary or a log with ptxas lines; a build prints "
                                "those with -Xptxas -v");
}

} // namespace ptxres
