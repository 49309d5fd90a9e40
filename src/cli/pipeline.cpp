#include "ptxres/cli/pipeline.h"

#include "ptxres/check/budget_file.h"
#include "ptxres/cli/console.h"
#include "ptxres/input/replaceable.h"
#include "ptxres/join/join.h"
#include "ptxres/support/path.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <filesystem>

namespace ptxres {
namespace {

Inventory open(std::span<const std::string> inputs, const Options& options) {
  return open_inputs(inputs, {options.gather.selection.archs, options.nvcc_flags,
                              options.gather.selection.source_globs});
}

bool has_source(const Inventory& inventory) {
  return std::ranges::any_of(inventory.units, [](const Unit& unit) {
    return std::holds_alternative<CompileCommand>(unit);
  });
}

/// The words after `--` in a run that compiles nothing. One that is no flag may be a lost input.
Unit unused_flags(std::span<const std::string> flags) {
  const std::string reason = formatted(
      "the words after -- are for nvcc, and no input is CUDA source: {}", join(flags, " "));
  if (std::ranges::all_of(flags, [](const std::string& flag) { return flag.starts_with('-'); })) {
    return Omission{.rule = Rule::unused_selector, .reason = reason};
  }
  return Finding{.message = reason};
}

Report report_on(std::span<const std::string> inputs, Inventory inventory, const Options& options,
                 const Criteria& criteria) {
  const Policy& policy = criteria.policy;
  GatherOptions wanted = options.gather;
  wanted.policy = policy;
  wanted.assembles_embedded = needs_ptxas(criteria);
  std::vector<Evidence> evidence =
      inputs.empty() ? std::vector{described_kernel(options.described, wanted.selection.archs)}
                     : gather_with_progress(inventory, wanted);
  inventory = {}; // It holds the files in memory, and the join is when a run needs the most.
  std::error_code failure;
  Report report = join_evidence(
      std::move(evidence),
      {.inputs = {inputs.begin(), inputs.end()},
       .searched_folder = !inputs.empty() && std::filesystem::is_directory(inputs.front(), failure),
       .selection = wanted.selection,
       .log_path = wanted.log_path,
       .has_launches = !wanted.launch_paths.empty(),
       .require_ptxas = wanted.tools.require_ptxas,
       .needs_ptx = wanted.lint,
       .jobs = wanted.tools.jobs},
      policy);
  // What a program reads may be saved, and must then not depend on where the checkout is.
  return options.format == Format::text ? std::move(report)
                                        : with_paths_from(current_folder(), std::move(report));
}

void refuse_overwriting(std::span<const std::string> files, const std::string& output) {
  if (std::error_code failure; output == "-" || !std::filesystem::exists(output, failure)) {
    return;
  }
  if (std::ranges::any_of(files,
                          [&](const std::string& file) { return is_same_file(output, file); })) {
    throw Error("this is an input, and writing to it would destroy it", {.file = output});
  }
}

} // namespace

Report read_baseline(const std::string& path, const Selection& selection) {
  if (std::error_code failure; path != "-" && !std::filesystem::exists(path, failure)) {
    return {.observations = {{.message = "there is no such baseline; write it with "
                                         "--write-baseline, or with CMake, build ptxres-accept",
                              .location = {.file = path}}}};
  }
  return join_evidence(
      gather({.units = {SavedReportUnit{{.path = path}}}}, {.selection = selection}), {}, {});
}

Case read_case(const Options& options, Question question) {
  require_replaceable(options.output_path, false);
  require_replaceable(options.new_baseline_path, true);
  Case result{.criteria = {.question = question,
                           .policy = {.command_line = options.budget},
                           .selection = options.gather.selection,
                           .new_baseline = options.new_baseline_path,
                           .rewrites_reference =
                               is_same_file(options.baseline_path, options.new_baseline_path)}};
  Criteria& criteria = result.criteria;
  try {
    if (!options.budget_path.empty()) {
      criteria.policy.file =
          read_budget_file(SourceText(options.budget_path, read_file(options.budget_path)));
    }
  } catch (const Error& error) {
    result.findings.push_back(finding_of(error, options.budget_path));
  }

  const std::span<const std::string> all = options.inputs;
  const std::span<const std::string> old_inputs = all.first(options.verb == Verb::diff ? 1 : 0);
  const std::span<const std::string> inputs = all.subspan(old_inputs.size());
  Inventory old_inventory = open(old_inputs, options);
  Inventory inventory = open(inputs, options);
  if (!options.nvcc_flags.empty() && !has_source(old_inventory) && !has_source(inventory)) {
    inventory.units.push_back(unused_flags(options.nvcc_flags));
  }
  if (!old_inputs.empty()) {
    criteria.reference = {{}, input_name(old_inputs.front()), options.tolerances};
    criteria.reference->report = report_on(old_inputs, std::move(old_inventory), options, criteria);
  } else if (!options.baseline_path.empty()) {
    criteria.reference = {read_baseline(options.baseline_path, options.gather.selection),
                          input_name(options.baseline_path), options.tolerances, true};
  }
  result.report = report_on(inputs, std::move(inventory), options, criteria);

  for (const std::string& output : {options.output_path, options.new_baseline_path}) {
    refuse_overwriting(result.report.files, output);
    if (criteria.reference) {
      refuse_overwriting(criteria.reference->report.files, output);
    }
  }
  return result;
}

Sheet judged(Case read, std::vector<Finding> more) {
  append_moving(read.findings, std::move(more));
  Verdict verdict = judge(read.report, read.criteria, std::move(read.findings));
  return sheet_of(std::move(read.report), std::move(verdict));
}

} // namespace ptxres
