#include "ptxres/diff/pairing.h"

#include "ptxres/diff/lineage.h"
#include "ptxres/model/catalogue.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>

namespace ptxres {
namespace {

/// Rows of the old and the new report that could be each other's.
struct Candidates {
  std::vector<std::size_t> old_rows;
  std::vector<std::size_t> new_rows;
};

void append(Candidates& rows, const Candidates& more) {
  std::ranges::copy(more.old_rows, std::back_inserter(rows.old_rows));
  std::ranges::copy(more.new_rows, std::back_inserter(rows.new_rows));
}

std::vector<std::optional<std::uint64_t>> gated_figures(const Kernel& kernel) {
  std::vector<std::optional<std::uint64_t>> figures;
  for (const MetricInfo& info : metric_table) {
    if (info.gated_as == info.metric && info.metric != Metric::dynamic_shared_bytes) {
      figures.push_back(kernel.usage[info.metric]);
    }
  }
  return figures;
}

/// Whether both sides hold libraries, and one of them more than a single file.
bool has_several_libraries(const Report& before, const Report& after) {
  const auto has_library = [](const Report& report) {
    return std::ranges::any_of(
        report.kernels, [](const Kernel& kernel) { return !library_of(kernel.path).empty(); });
  };
  const auto has_several_files = [](const Report& report) {
    return std::ranges::any_of(report.kernels, [&](const Kernel& kernel) {
      return kernel.path != report.kernels.front().path;
    });
  };
  return has_library(before) && has_library(after) &&
         (has_several_files(before) || has_several_files(after));
}

/// What a kernel keeps when only its name changes: its file, its parameters, and the names of its
/// shared variables, or without any, its figures.
std::string fingerprint_of(const Kernel& kernel) {
  std::string print =
      std::string(before(file_name(kernel.path), ".")) + ' ' + lineage_of(kernel.name).parameters;
  const std::size_t without_variables = print.size();
  for (const Slot& slot : kernel.predicted ? kernel.predicted->shared : Layout()) {
    print += slot.kind == SlotKind::variable ? ' ' + label_of(slot) : "";
  }
  if (print.size() == without_variables) {
    for (const Metric metric :
         {Metric::shared_bytes, Metric::param_bytes, Metric::registers, Metric::stack_bytes}) {
      print += ' ' + std::to_string(kernel.usage[metric].value_or(0));
    }
  }
  return print;
}

class Pairer {
public:
  Pairer(const Report& before, const Report& after)
      : before_(&before), after_(&after),
        pairing_{.old_row = std::vector<std::optional<std::size_t>>(after.kernels.size())} {}

  Pairing pair(PairingRules rules) {
    Candidates all{std::vector<std::size_t>(before_->kernels.size()),
                   std::vector<std::size_t>(after_->kernels.size())};
    for (std::vector<std::size_t>* rows : {&all.old_rows, &all.new_rows}) {
      std::ranges::generate(*rows, [row = std::size_t{0}]() mutable { return row++; });
    }
    const bool by_library = rules.within_libraries && has_several_libraries(*before_, *after_);
    const auto library = [&](const Kernel& kernel) {
      return by_library ? ' ' + library_of(kernel.path) : "";
    };
    const auto arch = [&](const Kernel& kernel) {
      return ' ' + std::to_string(kernel.arch && !rules.across_archs ? kernel.arch->number : 0) +
             library(kernel);
    };
    Candidates rest;
    for (Candidates& same_name : divide(
             all, [&](const Kernel& kernel) { return stable_name(kernel.name) + arch(kernel); })) {
      append(rest, pair_same_name(std::move(same_name)));
    }
    if (!rest.old_rows.empty() && !rest.new_rows.empty()) {
      for (const Candidates& builds : divide(std::exchange(rest, {}), [&](const Kernel& kernel) {
             return stable_name(kernel.name) + library(kernel);
           })) {
        append(rest, pair_on_gpu(builds));
      }
      for (const Candidates& family : divide(rest, [&](const Kernel& kernel) {
             return lineage_of(kernel.name).family + arch(kernel);
           })) {
        pair_family(family);
      }
      for (const auto part : {&Lineage::without_scope, &Lineage::without_arguments}) {
        pair_only_candidates(rest, [&](const Kernel& kernel) {
          return lineage_of(kernel.name).*part + arch(kernel);
        });
      }
      for (const Candidates& namesakes : divide(unpaired(rest), [&](const Kernel& kernel) {
             return lineage_of(kernel.name).base + arch(kernel);
           })) {
        pair_nearest_names(namesakes);
      }
      pair_only_candidates(
          rest, [&](const Kernel& kernel) { return fingerprint_of(kernel) + arch(kernel); });
    }
    for (std::vector<std::size_t>* rows :
         {&pairing_.ambiguous, &pairing_.maybe_renamed, &pairing_.renamed}) {
      std::ranges::sort(*rows);
    }
    return std::move(pairing_);
  }

private:
  std::vector<Candidates> divide(const Candidates& rows,
                                 const std::function<std::string(const Kernel&)>& key) const {
    std::unordered_map<std::string, std::size_t> index;
    std::vector<Candidates> parts;
    const auto part_of = [&](const Kernel& kernel) -> Candidates& {
      const std::size_t at = index.try_emplace(key(kernel), parts.size()).first->second;
      return at == parts.size() ? parts.emplace_back() : parts[at];
    };
    for (const std::size_t row : rows.old_rows) {
      part_of(before_->kernels[row]).old_rows.push_back(row);
    }
    for (const std::size_t row : rows.new_rows) {
      part_of(after_->kernels[row]).new_rows.push_back(row);
    }
    return parts;
  }

  /// Tries ever weaker evidence of being from the same file: less and less of the path, then the
  /// stem. Returns the rows that are left over.
  Candidates pair_same_name(Candidates rest) {
    constexpr std::size_t most_components = 6;
    for (std::size_t components = most_components + 1; components-- > 0;) {
      if (rest.old_rows.empty() || rest.new_rows.empty() ||
          rest.old_rows.size() + rest.new_rows.size() == 2) {
        break;
      }
      const auto file = [&](const Kernel& kernel) {
        return arch_label(kernel.arch)
            .append(last_components(kernel.path, components))
            .append(" ")
            .append(kernel.id.unit.value_or(""));
      };
      Candidates unmatched;
      for (Candidates& same_file : divide(rest, file)) {
        pair_by_figures(same_file);
        append(unmatched, same_file);
      }
      rest = std::move(unmatched);
    }
    pair_by_figures(rest);
    return rest;
  }

  /// A named GPU can come to run a kernel's build for another architecture. Returns the rows that
  /// are left over.
  Candidates pair_on_gpu(const Candidates& builds) {
    const auto named = std::ranges::find_if(
        builds.new_rows, [&](std::size_t row) { return !after_->kernels[row].gpus.empty(); });
    if (named == builds.new_rows.end() || builds.old_rows.empty()) {
      return builds;
    }
    const Arch gpu = after_->kernels[*named].gpus.front().arch;
    std::vector<const Kernel*> old_rows(builds.old_rows.size());
    std::ranges::transform(builds.old_rows, old_rows.begin(),
                           [&](std::size_t row) { return &before_->kernels[row]; });
    const std::vector<GpuCode> old_code = code_of_each(old_rows);
    Candidates on_gpu;
    Candidates others;
    for (const std::size_t row : builds.old_rows) {
      (is_run_by(gpu, before_->kernels[row], old_code) ? on_gpu : others).old_rows.push_back(row);
    }
    for (const std::size_t row : builds.new_rows) {
      (std::ranges::count(after_->kernels[row].gpus, gpu, &Gpu::arch) != 0 ? on_gpu : others)
          .new_rows.push_back(row);
    }
    append(others, pair_same_name(std::move(on_gpu)));
    return others;
  }

  [[nodiscard]] Candidates unpaired(Candidates rows) const {
    const std::set<std::optional<std::size_t>> taken(pairing_.old_row.begin(),
                                                     pairing_.old_row.end());
    std::erase_if(rows.old_rows, [&](std::size_t row) { return taken.contains(row); });
    std::erase_if(rows.new_rows, [&](std::size_t row) { return pairing_.old_row[row]; });
    return rows;
  }

  /// Of the rows that are still unpaired, pairs those that alone on their sides have some key.
  void pair_only_candidates(const Candidates& rows,
                            const std::function<std::string(const Kernel&)>& key) {
    for (const Candidates& alike : divide(unpaired(rows), key)) {
      if (alike.old_rows.size() == 1) {
        pair_in_order(alike);
      }
    }
  }

  /// One edit can rename several overloads or instantiations at once.
  void pair_nearest_names(const Candidates& rows) {
    constexpr std::size_t most_rows = 64;
    if (rows.old_rows.empty() || rows.new_rows.empty() ||
        std::max(rows.old_rows.size(), rows.new_rows.size()) > most_rows) {
      return;
    }
    const auto words = [](const Report& report, std::span<const std::size_t> side) {
      std::vector<Vocabulary> all(side.size());
      std::ranges::transform(side, all.begin(), [&](std::size_t row) {
        return vocabulary_of(report.kernels[row].name);
      });
      return all;
    };
    for (const auto& [was, is] :
         nearest_names(words(*before_, rows.old_rows), words(*after_, rows.new_rows))) {
      pair_in_order({.old_rows = {rows.old_rows[was]}, .new_rows = {rows.new_rows[is]}});
    }
  }

  /// Copies of one kernel, in several files, are each other's candidates only within a file.
  void pair_family(const Candidates& family) {
    if (pair_in_order(family)) {
      return;
    }
    const auto file = [](const Kernel& kernel) {
      return std::string(file_name(kernel.path)).append(" ").append(kernel.id.unit.value_or(""));
    };
    bool old_rows_left = false;
    std::optional<std::size_t> new_row_left;
    for (const Candidates& same_file : divide(family, file)) {
      if (!pair_in_order(same_file)) {
        old_rows_left |= !same_file.old_rows.empty();
        new_row_left = same_file.new_rows.empty() ? new_row_left : same_file.new_rows.front();
      }
    }
    if (old_rows_left && new_row_left) {
      pairing_.maybe_renamed.push_back(*new_row_left);
    }
  }

  /// Pairs one row with one, or as many loops of a function as it had, by the order of their lines.
  bool pair_in_order(Candidates rows) {
    const auto sort = [](const Report& report, std::vector<std::size_t>& side) {
      const auto line = [&](std::size_t row) { return lineage_of(report.kernels[row].name).line; };
      std::ranges::sort(side, {}, line);
      return std::ranges::adjacent_find(side, {}, line) == side.end();
    };
    if (rows.old_rows.size() != rows.new_rows.size() || !sort(*before_, rows.old_rows) ||
        !sort(*after_, rows.new_rows)) {
      return false;
    }
    for (std::size_t i = 0; i < rows.new_rows.size(); ++i) {
      pairing_.old_row[rows.new_rows[i]] = rows.old_rows[i];
      pairing_.renamed.push_back(rows.new_rows[i]);
    }
    return true;
  }

  /// Pairs as many as it can, largest with largest, so that growth in any of them shows. The rest
  /// stay.
  void pair_by_figures(Candidates& rows) {
    const std::size_t count = std::min(rows.old_rows.size(), rows.new_rows.size());
    if (count != 0 && rows.old_rows.size() + rows.new_rows.size() > 2) {
      const auto sort = [](const Report& report, std::vector<std::size_t>& side) {
        const auto figures = [&](std::size_t row) { return gated_figures(report.kernels[row]); };
        std::ranges::stable_sort(side, std::greater(), figures);
        return figures(side.front()) != figures(side.back());
      };
      const bool old_differ = sort(*before_, rows.old_rows);
      if (sort(*after_, rows.new_rows) || old_differ) {
        pairing_.ambiguous.push_back(rows.new_rows.front());
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      pairing_.old_row[rows.new_rows[i]] = rows.old_rows[i];
    }
    for (std::vector<std::size_t>* side : {&rows.old_rows, &rows.new_rows}) {
      side->erase(side->begin(), side->begin() + static_cast<std::ptrdiff_t>(count));
    }
  }

  const Report* before_;
  const Report* after_;
  Pairing pairing_;
};

} // namespace

Pairing pair_rows(const Report& before, const Report& after, PairingRules rules) {
  return Pairer(before, after).pair(rules);
}

} // namespace ptxres
