#include "ptxres/join/steps.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

using Candidates = std::vector<KernelFacts*>;

struct TunerResults {
  std::map<std::string_view, const TunerResult*> by_folder;
  std::map<std::string_view, std::vector<const TunerResult*>> by_kernel;
};

using Results = std::span<const TunerResult* const>;

std::string_view setting_of(const Settings& settings, std::string_view name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : std::string_view(found->second);
}

std::optional<std::uint64_t> warps_of(const Settings& settings) {
  return parse_number(setting_of(settings, "num_warps"));
}

bool agree_but_for_warps(const Settings& own, const Settings& tried) {
  return std::ranges::all_of(
      std::array{"num_stages", "num_ctas", "maxnreg"},
      [&](const char* name) { return setting_of(own, name) == setting_of(tried, name); });
}

/// Whether they agree in the settings that Triton keeps with the code.
bool agree(const Settings& own, const Settings& tried) {
  return warps_of(own) == warps_of(tried) && agree_but_for_warps(own, tried);
}

std::size_t count_agreeing(const Candidates& candidates, const Settings& settings) {
  return static_cast<std::size_t>(std::ranges::count_if(candidates, [&](const KernelFacts* kernel) {
    return agree(kernel->variant.value().settings, settings);
  }));
}

/// The settings of the configurations that too few candidates agree with. Warp specialisation does
/// that: it adds warps, and without its `.ttgir` a candidate shows only the total.
std::vector<Settings> unplaced_settings(const Candidates& candidates, Results results) {
  std::set<Settings> tried;
  for (const TunerResult* result : results) {
    tried.insert(result->settings);
  }
  std::vector<Settings> unplaced;
  std::ranges::copy_if(tried, std::back_inserter(unplaced), [&](const Settings& settings) {
    const auto alike =
        std::ranges::count_if(tried, [&](const Settings& other) { return agree(settings, other); });
    return count_agreeing(candidates, settings) < static_cast<std::size_t>(alike);
  });
  return unplaced;
}

/// Triton's list names no folder, so a result belongs to a candidate only if no other fits it.
Variant by_settings(const KernelFacts& kernel, const Candidates& candidates, Results results,
                    std::span<const Settings> unplaced) {
  constexpr unsigned first_with_specialisation = 90;
  Variant variant = kernel.variant.value();
  const auto has_fewer_warps = [&](const Settings& tried) {
    return warps_of(tried) < warps_of(variant.settings) &&
           agree_but_for_warps(variant.settings, tried);
  };
  const bool may_have_gained_warps = kernel.arch &&
                                     kernel.arch->number >= first_with_specialisation &&
                                     std::ranges::any_of(unplaced, has_fewer_warps);
  std::vector<const TunerResult*> own;
  std::ranges::copy_if(results, std::back_inserter(own), [&](const TunerResult* result) {
    return agree(variant.settings, result->settings) ||
           (may_have_gained_warps && has_fewer_warps(result->settings));
  });
  if (own.empty()) {
    return variant;
  }
  const bool is_certain = !may_have_gained_warps &&
                          count_agreeing(candidates, variant.settings) == 1 &&
                          std::ranges::all_of(own, [&](const TunerResult* result) {
                            return result->settings == own.front()->settings;
                          });
  const bool has_won = std::ranges::any_of(own, &TunerResult::won);
  return {is_certain ? own.front()->settings : variant.settings,
          is_certain || !has_won ? std::optional(has_won) : std::nullopt};
}

std::vector<std::optional<Variant>> variants_of(const Candidates& candidates,
                                                const TunerResults& results) {
  const auto winner_at = [&](const KernelFacts* kernel) {
    const auto found = results.by_folder.find(file_name(folder_of(kernel->path)));
    return found == results.by_folder.end() ? nullptr : found->second;
  };
  const bool has_winner = std::ranges::any_of(candidates, winner_at);
  const auto listed = results.by_kernel.find(candidates.front()->name);
  const Results timed = listed == results.by_kernel.end() ? Results() : Results(listed->second);
  const std::vector<Settings> unplaced = unplaced_settings(candidates, timed);
  std::vector<std::optional<Variant>> variants;
  for (const KernelFacts* kernel : candidates) {
    std::optional<Variant>& variant = variants.emplace_back(kernel->variant);
    if (const TunerResult* const winner = winner_at(kernel)) {
      variant.value().settings.insert(winner->settings.begin(), winner->settings.end());
      variant.value().chosen = true;
    } else if (has_winner) {
      variant.value().chosen = false;
    } else if (!timed.empty()) {
      variant = by_settings(*kernel, candidates, timed, unplaced);
    } else if (candidates.size() == 1) {
      variant.reset();
    }
  }
  return variants;
}

} // namespace

std::vector<Evidence> with_variants(std::vector<Evidence> all) {
  TunerResults results;
  std::map<std::string, Candidates> contests;
  for (Evidence& part : all) {
    for (const TunerResult& result : part.tuner_results) {
      if (result.folder.empty()) {
        results.by_kernel[result.kernel].push_back(&result);
      } else {
        results.by_folder.emplace(result.folder, &result);
      }
    }
    for (KernelFacts& kernel : part.kernels) {
      if (kernel.variant && !kernel.saved) {
        contests[contest_of(kernel)].push_back(&kernel);
      }
    }
  }
  for (const auto& [contest, candidates] : contests) {
    std::vector<std::optional<Variant>> variants = variants_of(candidates, results);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      candidates[i]->variant = std::move(variants[i]);
    }
  }
  return all;
}

} // namespace ptxres
