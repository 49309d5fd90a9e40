#include "ptxres/diff/compare.h"

#include "ptxres/diff/consequences.h"
#include "ptxres/diff/like_with_like.h"
#include "ptxres/diff/merges.h"
#include "ptxres/diff/pairing.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::vector<std::string> causes_between(const Layout& before, const Layout& after, bool only_data) {
  constexpr std::size_t most_causes = 5;
  constexpr std::size_t name_width = 60;
  using Sizes = std::pair<std::uint64_t, std::uint64_t>;
  std::map<std::string, Sizes> sizes;
  const auto tally = [&](const Layout& layout, std::uint64_t Sizes::* side) {
    for (const Slot& slot : layout) {
      if (!only_data || (slot.kind == SlotKind::variable && !is_incidental(slot.name, slot.size))) {
        sizes[bare_name(stable_name_of(slot))].*side += slot.size;
      }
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
        key.empty() ? "padding" : '`' + elided_between_words(key, name_width) + '`';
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
std::uint64_t with_tolerance(const Tolerances& tolerances, Metric metric, std::uint64_t before) {
  constexpr double largest_growth = 1e18;
  auto tolerance = tolerances.find(metric);
  if (tolerance == tolerances.end()) {
    tolerance = std::ranges::find(tolerances, info_of(metric).gated_as,
                                  [](const auto& entry) { return info_of(entry.first).gated_as; });
  }
  if (tolerance == tolerances.end()) {
    return metric == Metric::param_bytes ? std::max(before, free_param_bytes) : before;
  }
  const auto [amount, is_percent] = tolerance->second;
  const double growth = is_percent ? amount * static_cast<double>(before) / 100 : amount;
  return saturating_add(before, static_cast<std::uint64_t>(std::min(growth, largest_growth)));
}

/// Whether the metric is a view of another one, whose check stands for it where it is unknown.
bool is_secondary(Metric metric) {
  return info_of(metric).gated_as != metric && !is_inferred(metric) &&
         metric != Metric::total_shared_bytes;
}

/// Whether it is seen to have dynamic shared memory, and nothing limits the size.
bool has_unlimited_dynamic(const Kernel& kernel) {
  return (inference_of(kernel) != nullptr || !kernel.launches.empty()) &&
         !bound_of(kernel, Metric::dynamic_shared_bytes).most;
}

class Comparer {
public:
  Comparer(const Report& before, const Report& after, const Tolerances& tolerances, Diff& diff)
      : before_(&before), after_(&after), tolerances_(&tolerances), diff_(&diff),
        merges_(before, after, diff.old_rows) {}

  /// Adds each check's outcome to the diff, and returns the figures that changed.
  std::vector<MetricChange> changes(std::size_t old_row, std::size_t new_row) {
    const Kernel& before = before_->kernels[old_row];
    const Kernel& after = after_->kernels[new_row];
    std::vector<MetricChange> changes;
    for (const MetricInfo& info : metric_table) {
      const FigurePair pair = like_with_like(before, after, info.metric);
      if (!pair.recorded) {
        note_unchecked(after, info.metric, pair);
        continue;
      }
      MetricChange change{info.metric, pair.recorded, pair.figure, false, pair.repeats};
      change.repeats |= (info.gated_as && is_secondary(info.metric) &&
                         is_covered(before, after, info.metric, pair)) ||
                        was_moved(after, info.metric, pair);
      if (info.gated_as && !change.repeats) {
        change.regression = is_regression(new_row, info.metric, pair);
      }
      if (change.before != change.after && (change.after || (info.gated_as && !change.repeats))) {
        change.causes = change.after && !change.repeats ? causes(before, after, info.metric)
                                                        : std::vector<std::string>();
        changes.push_back(std::move(change));
      }
    }
    return changes;
  }

private:
  /// Whether a module's figure grew only because the kernels of several files are now in one.
  bool was_moved(const Kernel& after, Metric metric, const FigurePair& pair) {
    return (metric == Metric::const_bytes || metric == Metric::global_data_bytes) &&
           pair.figure > pair.recorded && merges_.explain(after, metric);
  }

  /// Whether the check of a secondary metric's main one says all that this one would.
  bool is_covered(const Kernel& before, const Kernel& after, Metric metric,
                  const FigurePair& pair) {
    const Metric main_metric = info_of(metric).gated_as.value();
    const FigurePair main = like_with_like(before, after, main_metric);
    if (!pair.figure || (metric == Metric::global_bytes && main.recorded && main.figure)) {
      return true;
    }
    // Locals cost something only where they reach the stack.
    if (metric == Metric::local_bytes && bound_of(after, main_metric).is_exact() &&
        (main.recorded || main.figure <= pair.recorded)) {
      return true;
    }
    return main.recorded && main.recorded != main.figure && !was_moved(after, main_metric, main) &&
           (main.figure > main.recorded) == (pair.figure > pair.recorded);
  }

  bool is_regression(std::size_t new_row, Metric metric, const FigurePair& pair) {
    const std::uint64_t recorded = pair.recorded.value();
    const Outcome outcome = outcome_of(pair.now, with_tolerance(*tolerances_, metric, recorded));
    if (outcome == Outcome::within) {
      ++diff_->within;
    } else if (outcome == Outcome::open && !is_secondary(metric)) {
      diff_->open.push_back({new_row, metric, pair.now, recorded});
    }
    return outcome > Outcome::open;
  }

  void note_unchecked(const Kernel& after, Metric metric, const FigurePair& pair) {
    constexpr std::array always{Metric::shared_bytes, Metric::registers, Metric::stack_bytes,
                                Metric::spill_store_bytes};
    // Most kernels have none of these, and many inputs cannot show that.
    const std::array unless_zero{Metric::const_bytes, Metric::tensor_memory_columns,
                                 after.usage[Metric::dynamic_shared_bytes]
                                     ? Metric::dynamic_shared_bytes
                                     : Metric::dynamic_shared_min_bytes};
    if ((pair.figure && std::ranges::count(always, metric) != 0) ||
        (pair.figure > 0 && std::ranges::count(unless_zero, metric) != 0)) {
      diff_->unchecked.add(metric);
    } else if ((std::ranges::count(always, metric) != 0 && pair.now.reason == Reason::unrecorded) ||
               (metric == Metric::dynamic_shared_bytes && has_unlimited_dynamic(after))) {
      diff_->unguarded.add(metric);
    }
  }

  std::vector<std::string> causes(const Kernel& before, const Kernel& after, Metric metric) {
    const Layout* const old_layout = layout_behind(*before_, before, metric);
    const Layout* const new_layout = layout_behind(*after_, after, metric);
    if (old_layout == nullptr || new_layout == nullptr) {
      return {};
    }
    const auto [known, is_new] = causes_.try_emplace({old_layout, new_layout});
    if (is_new) {
      known->second = causes_between(*old_layout, *new_layout, metric == Metric::global_data_bytes);
    }
    return known->second;
  }

  const Report* before_;
  const Report* after_;
  const Tolerances* tolerances_;
  Diff* diff_;
  Merges merges_;
  /// Every kernel of a module has the same constants and globals, so each pair is compared once.
  std::map<std::pair<const Layout*, const Layout*>, std::vector<std::string>> causes_;
};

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
             bool is_diff) {
  Pairing pairing =
      pair_rows(before, after,
                {.across_archs = is_diff && has_one_arch(before) && has_one_arch(after),
                 .within_libraries = is_diff});
  Diff diff{.ambiguous = std::move(pairing.ambiguous),
            .maybe_renamed = std::move(pairing.maybe_renamed),
            .renamed = std::move(pairing.renamed),
            .old_rows = std::move(pairing.old_row)};
  std::vector<bool> paired(before.kernels.size());
  Comparer comparer(before, after, tolerances, diff);
  for (std::size_t row = 0; row < after.kernels.size(); ++row) {
    const std::optional<std::size_t> old_row = diff.old_rows[row];
    if (!old_row) {
      diff.added.push_back(row);
      continue;
    }
    paired[*old_row] = true;
    std::vector<MetricChange> changes = comparer.changes(*old_row, row);
    const Kernel& was = before.kernels[*old_row];
    Consequences consequences = !changes.empty() || was.bounds != after.kernels[row].bounds
                                    ? consequences_of(was, after.kernels[row])
                                    : Consequences();
    if (changes.empty() && consequences.clauses.empty()) {
      ++diff.unchanged;
    } else {
      diff.changed.push_back({*old_row, row, std::move(changes), std::move(consequences.clauses),
                              consequences.breaks_launch});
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
