#include "ptxres/check/compare.h"

#include "ptxres/check/consequences.h"
#include "ptxres/check/dynamic.h"
#include "ptxres/check/pairing.h"
#include "ptxres/model/dynamic.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::vector<std::string> causes_between(const Layout& before, const Layout& after) {
  constexpr std::size_t most_causes = 5;
  constexpr std::size_t name_width = 60;
  using Sizes = std::pair<std::uint64_t, std::uint64_t>;
  std::map<std::string, Sizes> sizes;
  const auto tally = [&](const Layout& layout, std::uint64_t Sizes::* side) {
    for (const Slot& slot : layout) {
      sizes[stable_name_of(slot)].*side += slot.size;
    }
  };
  tally(before, &Sizes::first);
  tally(after, &Sizes::second);
  std::vector<std::pair<std::string, Sizes>> changed(sizes.begin(), sizes.end());
  std::erase_if(changed,
                [](const auto& entry) { return entry.second.first == entry.second.second; });
  std::ranges::stable_sort(changed, std::greater(), [](const auto& entry) {
    const auto [low, high] = std::minmax(entry.second.first, entry.second.second);
    return std::pair(!entry.first.empty(), high - low);
  });
  std::vector<std::string> causes;
  for (const auto& [key, size] : changed) {
    const auto [was, is] = size;
    const std::string name =
        key.empty() ? "padding" : '`' + elided_between_words(bare_name(key), name_width) + '`';
    if (causes.size() == most_causes) {
      causes.push_back(formatted("and {} more", changed.size() - most_causes));
      break;
    }
    if (!key.empty() && (was == 0 || is == 0)) {
      causes.push_back(
          formatted("{} of {} bytes is {}", name, was + is, was == 0 ? "new" : "gone"));
    } else {
      causes.push_back(
          formatted("{} {} from {} to {}", name, is > was ? "grew" : "shrank", was, is));
    }
  }
  return causes;
}

/// A tolerance covers every metric that is gated together with its own, unless that has one too.
bool is_tolerated(const Tolerances& tolerances, Metric metric, std::uint64_t before,
                  std::uint64_t after) {
  auto tolerance = tolerances.find(metric);
  if (tolerance == tolerances.end()) {
    tolerance = std::ranges::find(tolerances, info_of(metric).gated_as,
                                  [](const auto& entry) { return info_of(entry.first).gated_as; });
  }
  if (tolerance == tolerances.end()) {
    return false;
  }
  const auto growth = static_cast<double>(after - before);
  return tolerance->second.is_percent
             ? growth * 100 <= tolerance->second.amount * static_cast<double>(before)
             : growth <= tolerance->second.amount;
}

/// An estimate compares only with another estimate.
MetricChange change_in(const Kernel& before, const Kernel& after, Metric metric) {
  MetricChange change = is_dynamic_figure(metric)
                            ? dynamic_change(before, after, metric)
                            : MetricChange{.metric = metric,
                                           .before = gated_figure(before, metric),
                                           .after = gated_figure(after, metric)};
  if (!is_inferred(metric) && is_estimated(before, metric) != is_estimated(after, metric)) {
    (is_estimated(before, metric) ? change.before : change.after).reset();
  }
  return change;
}

/// Every kernel of a module has the same constants and globals, so each pair is compared once.
using Causes = std::map<std::pair<const Layout*, const Layout*>, std::vector<std::string>>;

std::vector<MetricChange> changes_between(const Report& old_report, const Kernel& before,
                                          const Report& new_report, const Kernel& after,
                                          const Tolerances& tolerances, Causes& causes) {
  std::vector<MetricChange> changes;
  for (const MetricInfo& info : metric_table) {
    MetricChange change = change_in(before, after, info.metric);
    // What only PTX can tell is not lost by an input that has none.
    const bool needs_ptx =
        !after.predicted && (info.gated_as != info.metric ||
                             (info.metric == Metric::dynamic_shared_bytes && change.before == 0));
    const bool had_none = !is_original(info.metric) && change.before == 0;
    if (!change.before || change.before == change.after || (!change.after && had_none) ||
        (!change.after && (needs_ptx || !info.gated_as))) {
      continue;
    }
    if (info.gated_as && info.gated_as != info.metric && !is_inferred(info.metric)) {
      const MetricChange main = change_in(before, after, *info.gated_as);
      change.repeats |= main.before && main.before != main.after &&
                        (main.after > main.before) == (change.after > change.before);
    }
    change.regression =
        info.gated_as && !change.repeats && change.after > change.before &&
        !is_tolerated(tolerances, info.metric, *change.before, change.after.value_or(0));
    const Layout* const old_layout = layout_behind(old_report, before, info.metric);
    const Layout* const new_layout = layout_behind(new_report, after, info.metric);
    if (change.after && !change.repeats && old_layout != nullptr && new_layout != nullptr) {
      const auto [known, is_new] = causes.try_emplace({old_layout, new_layout});
      if (is_new) {
        known->second = causes_between(*old_layout, *new_layout);
      }
      change.causes = known->second;
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

void note_unchecked(const Kernel& before, const Kernel& after, MetricSet& unchecked) {
  const auto note = [&](Metric metric, std::uint64_t least) {
    if (const MetricChange change = change_in(before, after, metric);
        change.after >= least && !change.before) {
      unchecked.add(metric);
    }
  };
  for (const Metric metric :
       {Metric::shared_bytes, Metric::registers, Metric::stack_bytes, Metric::spill_store_bytes}) {
    note(metric, 0);
  }
  // Most kernels have none of these, and many inputs cannot show that.
  note(Metric::const_bytes, 1);
  note(Metric::tensor_memory_columns, 1);
  if (inference_of(before) != nullptr && lacks_dynamic_size(after) &&
      inference_of(after) == nullptr) {
    unchecked.add(Metric::dynamic_shared_min_bytes);
  }
  note(after.usage[Metric::dynamic_shared_bytes] ? Metric::dynamic_shared_bytes
                                                 : Metric::dynamic_shared_min_bytes,
       1);
}

/// Regressions first, then by the largest growth relative to the old figure.
std::pair<bool, double> badness(const KernelChange& kernel) {
  std::pair<bool, double> worst{false, -2};
  for (const MetricChange& change : kernel.changes) {
    const auto base = static_cast<double>(std::max<std::uint64_t>(change.before.value_or(0), 1));
    worst = std::max(worst,
                     {change.regression, static_cast<double>(change.delta().value_or(0)) / base});
  }
  return worst;
}

bool has_one_arch(const Report& report) {
  return std::ranges::all_of(report.kernels, [&](const Kernel& kernel) {
    return kernel.arch == report.kernels.front().arch;
  });
}

} // namespace

void add_tolerance(std::string_view text, Tolerances& tolerances) {
  std::string_view amount = trim(after(text, "="));
  const bool is_percent = amount.ends_with('%');
  amount.remove_suffix(is_percent ? 1 : 0);
  const std::optional<std::uint64_t> size = is_percent ? std::nullopt : parse_size(amount);
  const std::optional<double> value = is_percent ? parse_decimal(amount)
                                      : size     ? std::optional(static_cast<double>(*size))
                                                 : std::nullopt;
  if (!value) {
    throw Error(
        formatted("'{}' is not a tolerance; write it as registers=2 or shared_bytes=5%", text));
  }
  const std::string_view name = trim(before(text, "="));
  tolerances[require_metric(name)] = {*value, is_percent};
  if (is_one_of(name, {"spill", "spills"})) {
    tolerances[Metric::spill_load_bytes] = {*value, is_percent};
  }
}

Diff compare(const Report& before, const Report& after, const Tolerances& tolerances,
             bool across_archs) {
  Pairing pairing =
      pair_rows(before, after, across_archs && has_one_arch(before) && has_one_arch(after));
  Diff diff{.ambiguous = std::move(pairing.ambiguous),
            .doubtful = std::move(pairing.doubtful),
            .renamed = std::move(pairing.renamed),
            .old_rows = std::move(pairing.old_row)};
  std::vector<bool> paired(before.kernels.size());
  Causes causes;
  for (std::size_t row = 0; row < after.kernels.size(); ++row) {
    const std::optional<std::size_t> old_row = diff.old_rows[row];
    if (!old_row) {
      diff.added.push_back(row);
      continue;
    }
    paired[*old_row] = true;
    std::vector<MetricChange> changes = changes_between(before, before.kernels[*old_row], after,
                                                        after.kernels[row], tolerances, causes);
    note_unchecked(before.kernels[*old_row], after.kernels[row], diff.unchecked);
    const Kernel& was = before.kernels[*old_row];
    std::vector<std::string> consequences =
        !changes.empty() || was.bounds != after.kernels[row].bounds
            ? consequences_of(was, after.kernels[row])
            : std::vector<std::string>();
    if (changes.empty() && consequences.empty()) {
      ++diff.unchanged;
    } else {
      diff.changed.push_back({*old_row, row, std::move(changes), std::move(consequences)});
    }
  }
  for (std::size_t row = 0; row < paired.size(); ++row) {
    if (!paired[row]) {
      diff.removed.push_back(row);
    }
  }
  std::ranges::stable_sort(diff.changed, std::greater(), badness);
  std::ranges::stable_sort(diff.added, std::greater(), [&](std::size_t row) {
    return after.kernels[row].usage[Metric::spill_store_bytes];
  });
  return diff;
}

} // namespace ptxres
