#include "ptxres/join/steps.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// As the user wrote it, if that was a GPU's name.
std::string option_for(Arch arch, const Selection& selection) {
  const auto gpu = std::ranges::find(selection.gpus, arch, &Gpu::arch);
  return "--arch " + (gpu != selection.gpus.end() ? gpu->label : to_string(arch));
}

Finding no_kernels(const Request& request) {
  std::vector<std::string> selectors;
  if (!request.selection.kernel_globs.empty()) {
    selectors.push_back("--kernel " + join(request.selection.kernel_globs, " or "));
  }
  if (!request.selection.source_globs.empty()) {
    selectors.push_back("--source " + join(request.selection.source_globs, " or "));
  }
  for (const Arch arch : request.selection.archs) {
    selectors.push_back(option_for(arch, request.selection));
  }
  return {
      .rule = Rule::no_kernels,
      .message =
          "no kernels were found" +
          (selectors.empty() ? ""
                             : formatted(" that match {}; leave that out to see what there is",
                                         join(selectors, ", "))) +
          (request.searched_folder
               ? "; in a folder, .cu files and compile_commands.json count only if named"
               : ""),
      .location = {.file = request.inputs.size() == 1 ? input_name(request.inputs.front()) : ""}};
}

std::vector<Finding> unused_selectors(const Report& report, const Selection& selection) {
  std::vector<Finding> findings;
  const auto require = [&](const std::string& selector, bool is_pattern, const auto& matches) {
    if (std::ranges::none_of(report.kernels, matches)) {
      findings.push_back({.rule = Rule::unused_selector,
                          .message = selector + " selects no kernel",
                          .fails_gate = is_pattern});
    }
  };
  for (const std::string& glob : selection.kernel_globs) {
    if (std::ranges::any_of(report.rowless, [&](const ListedKernel& kernel) {
          return matches_kernel(glob, names_of(kernel.name, demangle(kernel.name)));
        })) {
      continue;
    }
    require("--kernel " + glob, true, [&](const Kernel& kernel) {
      return matches_kernel(glob, names_of(kernel.name, kernel.demangled));
    });
  }
  for (const std::string& glob : selection.source_globs) {
    if (std::ranges::any_of(report.rowless, [&](const ListedKernel& kernel) {
          const Origin origin{kernel.path, kernel.part};
          return matches_source(glob, {kernel.path}) || matches_source(glob, origin) ||
                 matches_source(glob + "/*", origin);
        })) {
      continue;
    }
    // It may name a folder or an archive that holds the kernel, or the cubin beside its PTX.
    require("--source " + glob, true, [&](const Kernel& kernel) {
      const Origin& origin = report.modules[kernel.module].origin;
      return matches_source(glob, origin) || matches_source(glob + "/*", origin) ||
             (origin.path.ends_with(".ptx") &&
              matches_source(glob, {origin.path.substr(0, origin.path.size() - 3) + "cubin"}));
    });
  }
  for (const Arch arch : selection.archs) {
    require(option_for(arch, selection), false, [&](const Kernel& kernel) {
      return !kernel.arch || selects(arch, *kernel.arch) ||
             std::ranges::count(kernel.gpus, arch, &Gpu::arch) != 0;
    });
  }
  return findings;
}

/// Of what a tool said about the code. That is an answer even where no kernel has figures.
std::optional<Severity> worst_diagnostic(const Report& report) {
  std::optional<Severity> worst;
  for (const Finding& finding : report.observations) {
    if (info_of(finding.rule).kind > RuleKind::message && finding.severity > Severity::note) {
      worst = std::max(worst, std::optional(finding.severity));
    }
  }
  return worst;
}

bool uses_log(const Report& report) {
  return std::ranges::any_of(report.kernels, [&](const Kernel& kernel) {
    return kernel.measured && report.modules[kernel.module].role == Role::awaits_log;
  });
}

/// A kernel that has PTX for any architecture has been linted.
Report with_ptx_only(Report report) {
  std::vector<std::size_t> linted;
  std::set<std::string> unread;
  for (const Kernel& kernel : report.kernels) {
    unread.insert(kernel.name);
  }
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    if (report.kernels[row].predicted) {
      linted.push_back(row);
      unread.erase(report.kernels[row].name);
    }
  }
  keep_rows(report.kernels, report.observations, linted);
  const bool has_ptx = std::ranges::any_of(
      report.modules, [](const ModuleInfo& module) { return module.ptx_version.has_value(); });
  if (has_ptx && !unread.empty()) {
    report.omissions.push_back({.reason = formatted("there is no PTX for {}, which lint needs",
                                                    counted(unread.size(), "kernel"))});
  } else if (!has_ptx && std::ranges::none_of(report.observations, &Finding::is_open)) {
    report.observations.push_back(
        {.rule = Rule::no_kernels, .message = "lint reads PTX, and these inputs have none"});
  }
  return report;
}

} // namespace

Report with_coverage(Report report, const Request& request) {
  if (request.inputs.empty()) {
    return report;
  }
  const bool has_other_work =
      request.needs_ptx && request.selection.kernel_globs.empty() && !report.modules.empty();
  if (!report.kernels.empty()) {
    append_moving(report.observations, unused_selectors(report, request.selection));
    if (!request.log_path.empty() && !uses_log(report)) {
      report.omissions.push_back({.rule = Rule::unused_selector,
                                  .reason = "--log " + request.log_path + " selects no kernel"});
    }
  } else if (const std::optional<Severity> worst = worst_diagnostic(report);
             worst == Severity::error ||
             (!report.rowless.empty() && !request.selection.gpus.empty())) {
    return report; // The tool's error, or that the GPUs have no code, is the answer.
  } else if (worst && !request.needs_ptx) {
    report.omissions.push_back(
        {.rule = Rule::unattributed,
         .reason = "there are messages but no figures; a build prints those with -Xptxas -v"});
  } else if (!has_other_work && std::ranges::none_of(report.observations, &Finding::is_open)) {
    report.observations.push_back(no_kernels(request));
  }
  return request.needs_ptx ? with_ptx_only(std::move(report)) : std::move(report);
}

} // namespace ptxres
