#include "ptxres/check/compare.h"

#include "ptxres/check/gate.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <set>
#include <string>
#include <vector>

namespace ptxres {
namespace {

void judge_change(Report& after, std::size_t row, const MetricChange& change,
                  const std::string& baseline_name) {
  const bool gated = info_of(change.metric).gated_as && !change.repeats;
  if (!gated || (change.after > change.before && !change.regression)) {
    return;
  }
  Finding finding = change.regression ? finding_at(after, row, Rule::regression, describe(change))
                    : change.after
                        ? finding_at(after, row, Rule::improvement,
                                     describe(change) + "; --write-baseline would lock that in")
                        : finding_at(after, row, Rule::unknown_figure,
                                     formatted("{} is in {}, but is now unknown or only estimated",
                                               info_of(change.metric).name, baseline_name));
  finding.metric = change.metric;
  finding.value = change.after;
  finding.limit = change.before;
  after.findings.push_back(std::move(finding));
}

/// A known kernel that is now built for one more architecture is not a new kernel.
void judge_added(const Report& before, Report& after, const std::vector<std::size_t>& added) {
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
      after.findings.push_back(std::move(finding));
    }
  }
}

/// One warning for a row whose compared figures can be higher.
void add_caveat(Report& report, std::size_t row) {
  for (const Metric metric :
       {Metric::total_shared_bytes, Metric::stack_bytes, Metric::spill_store_bytes}) {
    if (std::optional<Finding> caveat = report.kernels[row].lower_bounds.has(metric)
                                            ? caveat_for(report, row, metric)
                                            : std::nullopt) {
      report.findings.push_back(std::move(*caveat));
      return;
    }
  }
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

void check_regressions(const Report& before, Report& after, const Diff& diff,
                       const std::string& baseline_name) {
  if (diff.changed.empty() && diff.unchanged == 0) {
    after.findings.push_back(
        {.rule = Rule::baseline_mismatch,
         .message =
             formatted("none of its {} pairs with a kernel of this run, by name and architecture{}",
                       counted(before.kernels.size(), "kernel"), arch_mismatch(before, after)),
         .location = {.file = baseline_name}});
  }
  for (const KernelChange& kernel : diff.changed) {
    for (const MetricChange& change : kernel.changes) {
      judge_change(after, kernel.new_row, change, baseline_name);
    }
  }
  judge_added(before, after, diff.added);
  for (std::size_t row = 0; row < after.kernels.size(); ++row) {
    add_caveat(after, row);
  }
  for (const MetricInfo& info : metric_table) {
    if (diff.unchecked.has(info.metric)) {
      after.findings.push_back(
          {.rule = Rule::unchecked_figure,
           .message = formatted("it lacks a measured {}, so growth in that goes unseen", info.name),
           .location = {.file = baseline_name},
           .metric = info.metric});
    }
  }
}

void note_comparability(const Report& before, Report& after, const Diff& diff) {
  for (const std::size_t row : diff.ambiguous) {
    after.findings.push_back(
        finding_at(after, row, Rule::ambiguous_pairing,
                   "pairing is ambiguous: several kernels have this name and nothing tells their "
                   "files apart, so they are paired in order of size"));
  }
  const std::set<std::string> was = releases_of(before);
  const std::set<std::string> is = releases_of(after);
  if (!was.empty() && !is.empty() && was != is) {
    after.findings.push_back(
        {.rule = Rule::toolchain_changed,
         .message = formatted(
             "the toolchain changed from {} to {}, which can move registers and spills by itself",
             join(std::vector(was.begin(), was.end()), ", "),
             join(std::vector(is.begin(), is.end()), ", "))});
  }
}

} // namespace ptxres
