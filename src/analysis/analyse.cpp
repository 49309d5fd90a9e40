#include "ptxres/analysis/analyse.h"

#include "ptxres/analysis/ids.h"
#include "ptxres/analysis/linking.h"
#include "ptxres/analysis/units.h"
#include "ptxres/input/json.h"
#include "ptxres/input/open.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/sequence.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace ptxres {
namespace {

std::string path_of(const Unit& unit) {
  return std::visit(
      []<typename Kind>(const Kind& held) {
        if constexpr (requires { held.path; }) {
          return held.path;
        } else if constexpr (std::is_same_v<Kind, Finding>) {
          return held.location.file;
        } else {
          return held.file.path;
        }
      },
      unit);
}

/// A guess at how long a unit takes. Long ones start first, so that no core is left alone with one.
std::uint64_t weight_of(const Unit& unit) {
  if (const auto* const binary = std::get_if<BinaryUnit>(&unit)) {
    return binary->fatbin.whole.size();
  }
  const auto* const ptx = std::get_if<PtxUnit>(&unit);
  return ptx != nullptr ? ptx->file.size : std::numeric_limits<std::uint64_t>::max();
}

Analysis analyse_guarded(const Unit& unit, const UnitContext& context) {
  Analysis part;
  try {
    std::visit([&](const auto& held) { analyse_unit(held, context, part); }, unit);
  } catch (const Error& error) {
    part.report.findings.push_back(finding_of(error, path_of(unit)));
  } catch (const std::bad_alloc&) {
    part = {.report = {.findings = {finding_of(Error("out of memory"), path_of(unit))}}};
  }
  if (context.options->keep_artifacts) {
    part.artifacts.resize(part.report.modules.size());
  }
  return part;
}

std::vector<Analysis> analyse_units(const std::vector<Unit>& units, const UnitContext& context) {
  std::vector<std::size_t> order(units.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t index) { return weight_of(units[index]); });
  std::vector<Analysis> parts(units.size());
  std::mutex mutex;
  std::size_t done = 0;
  const auto advance = [&](std::size_t step) {
    const std::scoped_lock lock(mutex);
    if (context.options->progress) {
      context.options->progress(done += step, units.size());
    }
  };
  advance(0);
  parallel_for(units.size(), context.options->tools.jobs, [&](std::size_t turn) {
    parts[order[turn]] = analyse_guarded(units[order[turn]], context);
    advance(1);
  });
  return parts;
}

/// The rows of `--log`, and the findings in it that the PTX inputs will not repeat.
Report read_given_log(const AnalysisOptions& options, Toolbox& tools) {
  const AnalysisOptions unfiltered{.kernel_globs = options.kernel_globs};
  const LogUnit unit{input_name(options.log_path),
                     options.log_path == "-" ? std::make_shared<InputFile>("-") : nullptr};
  Report log = analyse_guarded(unit, {&unfiltered, &tools}).report;
  replace_provisional(log);
  std::erase_if(log.findings, [](const Finding& finding) {
    return finding.row &&
           (finding.rule == Rule::unbounded_stack || finding.rule == Rule::shared_limit);
  });
  for (Finding& finding : log.findings) {
    finding.row.reset();
  }
  return log;
}

/// One file read for several architectures says the same things several times.
void drop_repeated_findings(Report& report) {
  std::set<std::string> seen;
  std::erase_if(report.findings, [&](const Finding& finding) {
    return !finding.row &&
           !seen.insert(to_string(finding.location) + finding.kernel + finding.message).second;
  });
}

} // namespace

const Ptxas* Toolbox::ptxas() {
  std::call_once(located_, [&] {
    if (std::optional<Tool> tool =
            options_->forbidden ? std::nullopt : locate_tool("ptxas", options_->ptxas)) {
      ptxas_.emplace(std::move(*tool), options_->time_limit, cache_);
    }
  });
  return ptxas_ ? &*ptxas_ : nullptr;
}

bool selects_arch(const AnalysisOptions& options, Arch arch) {
  return options.archs.empty() ||
         std::ranges::any_of(options.archs, [&](Arch wanted) { return selects(wanted, arch); });
}

bool selects_kernel(const AnalysisOptions& options, std::string_view name,
                    std::string_view demangled) {
  return options.kernel_globs.empty() ||
         std::ranges::any_of(options.kernel_globs, [&](const std::string& glob) {
           return matches_kernel(glob, names_of(name, demangled));
         });
}

void analyse_unit(const Finding& unit, const UnitContext& /*context*/, Analysis& out) {
  out.report.findings.push_back(unit);
}

void analyse_unit(const SavedReportUnit& unit, const UnitContext& context, Analysis& out) {
  const AnalysisOptions& options = *context.options;
  out.report = read_saved_report(SourceText(unit.file.path, load(unit.file)));
  std::vector<std::size_t> kept;
  for (std::size_t row = 0; row < out.report.kernels.size(); ++row) {
    const Kernel& kernel = out.report.kernels[row];
    if ((!kernel.arch || selects_arch(options, *kernel.arch)) &&
        selects_kernel(options, kernel.name, kernel.demangled)) {
      kept.push_back(row);
    }
  }
  std::erase_if(out.report.findings, [&](const Finding& finding) {
    return finding.row && !std::ranges::binary_search(kept, *finding.row);
  });
  keep_rows(out.report, kept);
}

Report read_baseline(const std::string& path, const AnalysisOptions& options) {
  Analysis baseline;
  analyse_unit(SavedReportUnit{{.path = path}}, {&options, nullptr}, baseline);
  return std::move(baseline.report);
}

Analysis analyse(std::span<const std::string> inputs, const AnalysisOptions& options) {
  Toolbox tools(options.tools);
  UnitContext context{&options, &tools};
  Analysis whole;
  Report log;
  if (!options.log_path.empty()) {
    log = read_given_log(options, tools);
    whole.report.findings = std::move(log.findings);
    context.logged.emplace();
    for (const Kernel& kernel : log.kernels) {
      context.logged->emplace(kernel.name, &kernel);
    }
  }
  std::vector<Analysis> parts =
      analyse_units(open_inputs(inputs, {options.archs, options.tools.nvcc_flags}), context);
  tools.finish();
  if (parts.size() > 1) { // A lone part gives up its own storage.
    whole.report.kernels.reserve(
        std::transform_reduce(parts.begin(), parts.end(), std::size_t{0}, std::plus(),
                              [](const Analysis& part) { return part.report.kernels.size(); }));
  }
  for (Analysis& part : parts) {
    append(whole.report, std::move(part.report));
    append_moving(whole.artifacts, std::move(part.artifacts));
  }
  replace_provisional(whole.report);
  drop_repeated_findings(whole.report);
  assign_ids(whole.report);
  return whole;
}

} // namespace ptxres
