#include "ptxres/check/rules.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <set>
#include <string>
#include <vector>

namespace ptxres {
namespace {

std::optional<Finding> judge_change(const Report& after, std::size_t row,
                                    const MetricChange& change) {
  const bool gated = info_of(change.metric).gated_as && !change.repeats;
  if (change.metric == Metric::param_bytes && change.after > change.before && !change.regression) {
    return finding_at(after, row, Rule::kernels_changed, describe(change));
  }
  if (!gated || !change.after || (change.after > change.before && !change.regression)) {
    return std::nullopt;
  }
  Finding finding = change.regression
                        ? finding_at(after, row, Rule::regression, describe(change))
                        : finding_at(after, row, Rule::improvement,
                                     describe(change) + "; --write-baseline would lock that in");
  finding.metric = change.metric;
  finding.value = change.after;
  finding.limit = change.before;
  return finding;
}

/// A known kernel that is now built for one more architecture is not a new kernel.
std::vector<Finding> judge_added(const Report& before, const Report& after,
                                 const std::vector<std::size_t>& added) {
  std::vector<Finding> findings;
  std::set<std::string> names;
  std::set<std::string> archs;
  for (std::size_t row = 0; row < before.kernels.size() && !added.empty(); ++row) {
    names.insert(stable_name(before.kernels[row].name));
    archs.insert(arch_label(before.kernels[row].arch));
  }
  for (const std::size_t row : added) {
    const Kernel& kernel = after.kernels[row];
    const std::uint64_t stores = kernel.usage[Metric::spill_store_bytes].value_or(0);
    const std::uint64_t loads = kernel.usage[Metric::spill_load_bytes].value_or(0);
    if ((stores != 0 || loads != 0) &&
        (archs.contains(arch_label(kernel.arch)) || !names.contains(stable_name(kernel.name)))) {
      Finding finding = finding_at(
          after, row, Rule::regression,
          formatted("a new kernel that spills: {} bytes stored and {} loaded", stores, loads));
      finding.metric = Metric::spill_store_bytes;
      finding.value = stores;
      finding.limit = 0;
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

std::string readable_name(const Kernel& kernel) {
  constexpr std::size_t name_width = 100;
  return elided_between_words(plain_name(kernel.demangled), name_width);
}

Finding kernels_changed(const Report& holder, const std::vector<std::size_t>& rows,
                        std::string_view what) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> names;
  for (const std::size_t row : std::span(rows).first(std::min(rows.size(), most_named))) {
    names.push_back(formatted("{} [{}]", readable_name(holder.kernels[row]),
                              arch_label(holder.kernels[row].arch)));
  }
  return {.rule = Rule::kernels_changed,
          .message = formatted("{} {}: {}{}", counted(rows.size(), "kernel"), what,
                               join(names, ", "), rows.size() > most_named ? ", ..." : "")};
}

/// CUB's headers add this one, which does nothing, to each file that includes them.
bool is_cubs_empty_kernel(const Kernel& kernel) {
  const NameParts parts = split_name(kernel.demangled);
  return parts.base == "EmptyKernel" && contains(parts.scope, "cub::");
}

/// The files that have no kernel, but variables that a device link will add to other files'
/// kernels.
std::set<std::string> files_of_only_data(const Report& report) {
  std::vector<bool> has_kernel(report.modules.size());
  for (const Kernel& kernel : report.kernels) {
    has_kernel[kernel.module] = true;
  }
  std::set<std::string> files;
  for (std::size_t index = 0; index < report.modules.size(); ++index) {
    const ModuleInfo& module = report.modules[index];
    if (module.awaits_link && !has_kernel[index] &&
        (!module.ledger.constants.empty() || data_bytes_of(module.ledger.globals) != 0)) {
      files.insert(module.origin.member.empty() ? module.origin.path : module.origin.member);
    }
  }
  return files;
}

/// The kernels and the figures that the baseline does not guard.
std::vector<Finding> unguarded_findings(const Reference& before, const Report& after,
                                        const Diff& diff) {
  std::vector<Finding> findings;
  findings.reserve(diff.added.size() + 1);
  for (const std::size_t row : diff.added) {
    if (is_cubs_empty_kernel(after.kernels[row])) {
      continue;
    }
    findings.push_back(finding_at(
        after, row, Rule::new_kernel,
        formatted("{0} does not have it, so nothing guards it; to accept new kernels and no "
                  "growth, add --allow new-kernel --write-baseline {0}; with CMake, ptxres-accept "
                  "accepts everything",
                  before.name)));
  }
  std::vector<std::string> labels;
  for (const MetricInfo& info : metric_table) {
    if (diff.unguarded.has(info.metric)) {
      labels.emplace_back(info.label);
    }
  }
  if (!labels.empty()) {
    findings.push_back({.rule = Rule::unchecked_figure,
                        .message = formatted("it cannot guard {}: its inputs did not give them",
                                             join(labels, " or ")),
                        .location = {.file = before.name}});
  }
  if (const std::set<std::string> files = files_of_only_data(after); !files.empty()) {
    findings.push_back({.rule = Rule::unchecked_figure,
                        .message = formatted("it cannot guard the variables of {}, which no kernel "
                                             "has until the device link; check the linked binary",
                                             join(std::vector(files.begin(), files.end()), ", ")),
                        .location = {.file = before.name}});
  }
  return findings;
}

/// Every figure of a debug build differs, so one finding stands for them all.
std::optional<Finding> debug_mismatch(const Reference& before, const Report& after,
                                      const Diff& diff) {
  for (std::size_t row = 0; row < after.kernels.size() && before.is_baseline; ++row) {
    const std::optional<std::size_t> old_row = diff.old_rows[row];
    const std::optional<bool> is = after.modules[after.kernels[row].module].is_debug;
    const std::optional<bool> was =
        old_row ? before.report.modules[before.report.kernels[*old_row].module].is_debug : is;
    if (was && is && was != is) {
      return Finding{.rule = Rule::baseline_mismatch,
                     .message =
                         formatted("it is of a {} build, and {} is a {} build; check a build "
                                   "of the same kind",
                                   *was ? "Debug (-G)" : "Release", after.kernels[row].path,
                                   *is ? "Debug (-G)" : "Release"),
                     .location = {.file = before.name}};
    }
  }
  return std::nullopt;
}

std::set<std::string> releases_of(const Report& report) {
  std::set<std::string> releases;
  for (const ModuleInfo& module : report.modules) {
    if (const std::optional<Version> release = parse_version(module.toolchain.version)) {
      releases.insert(module.toolchain.version);
    }
  }
  return releases;
}

std::string archs_of(const Report& report) {
  std::set<std::string> archs;
  for (const Kernel& kernel : report.kernels) {
    archs.insert(arch_label(kernel.arch));
  }
  return join(std::vector(archs.begin(), archs.end()), ", ");
}

/// The likeliest reason why nothing pairs; empty if the architectures are the same.
std::string arch_mismatch(const Report& before, const Report& after) {
  const std::string was = archs_of(before);
  const std::string is = archs_of(after);
  return was == is || was.empty() || is.empty()
             ? ""
             : formatted("; it is for {}, and this run for {}", was, is);
}

} // namespace

std::vector<Finding> regression_findings(const Reference& before, const Report& after,
                                         const Diff& diff) {
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) {
      findings.push_back(std::move(*finding));
    }
  };
  const auto is_unread = [](const Report& report) {
    return report.kernels.empty() && std::ranges::any_of(report.observations, &Finding::is_open);
  };
  if (is_unread(before.report) || is_unread(after)) {
    return findings;
  }
  if (std::optional<Finding> mismatch = debug_mismatch(before, after, diff)) {
    return {std::move(*mismatch)};
  }
  if (diff.changed.empty() && diff.unchanged == 0 &&
      (!after.kernels.empty() || after.rowless.empty())) {
    add(Finding{.rule = Rule::baseline_mismatch,
                .message = formatted(
                    "none of its {} pairs with a kernel of this run, by name and architecture{}",
                    counted(before.report.kernels.size(), "kernel"),
                    arch_mismatch(before.report, after)),
                .location = {.file = before.name}});
  }
  for (const KernelChange& kernel : diff.changed) {
    for (const MetricChange& change : kernel.changes) {
      add(judge_change(after, kernel.new_row, change));
    }
    if (!kernel.consequences.empty()) {
      add(finding_at(after, kernel.new_row, Rule::launch_changed, join(kernel.consequences, "; ")));
      findings.back().fails_gate = kernel.breaks_launch;
    }
  }
  append_moving(findings, judge_added(before.report, after, diff.added));
  for (const OpenCheck& check : diff.open) {
    Finding finding = open_finding(after, check.new_row, check.metric, check.now,
                                   formatted("the {} in {}", check.recorded, before.name));
    finding.limit = check.recorded;
    add(std::move(finding));
  }
  for (const MetricInfo& info : metric_table) {
    if (diff.unchecked.has(info.metric)) {
      add(Finding{
          .rule = Rule::unchecked_figure,
          .message = formatted(
              "it has no {} to compare with this run's, so growth in that goes unseen", info.label),
          .location = {.file = before.name},
          .metric = info.metric});
    }
  }
  if (!diff.added.empty() && !before.is_baseline) {
    add(kernels_changed(after, diff.added, "added"));
  }
  if (before.is_baseline) {
    append_moving(findings, unguarded_findings(before, after, diff));
  }
  if (!diff.removed.empty()) {
    add(kernels_changed(before.report, diff.removed, "of the baseline not in this run"));
  }
  return findings;
}

std::vector<Finding> pairing_findings(const Report& before, const Report& after, const Diff& diff) {
  std::vector<Finding> findings;
  findings.reserve(diff.ambiguous.size() + diff.maybe_renamed.size() + diff.renamed.size());
  for (const std::size_t row : diff.ambiguous) {
    findings.push_back(
        finding_at(after, row, Rule::ambiguous_pairing,
                   "pairing is ambiguous: several kernels have this name and nothing tells their "
                   "files apart, so they are paired in order of size"));
  }
  for (const std::size_t row : diff.maybe_renamed) {
    if (diff.old_rows[row]) {
      continue;
    }
    findings.push_back(finding_at(
        after, row, Rule::ambiguous_pairing,
        "pairing is ambiguous: it could be an old kernel renamed, but there is no one clear "
        "candidate, so it counts as new"));
  }
  for (const std::size_t row : diff.renamed) {
    findings.push_back(
        finding_at(after, row, Rule::kernel_renamed,
                   formatted("paired with {}, which is now {}",
                             readable_name(before.kernels[diff.old_rows[row].value()]),
                             readable_name(after.kernels[row]))));
  }
  const std::set<std::string> was = releases_of(before);
  const std::set<std::string> is = releases_of(after);
  if (!was.empty() && !is.empty() && was != is) {
    findings.push_back(
        {.rule = Rule::toolchain_changed,
         .message = formatted(
             "the toolchain changed from {} to {}, which can move registers and spills by itself",
             join(std::vector(was.begin(), was.end()), ", "),
             join(std::vector(is.begin(), is.end()), ", "))});
  }
  return findings;
}

} // namespace ptxres
