#include "ptxres/join/steps.h"
#include "ptxres/support/path.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

using Candidates = std::vector<KernelFacts*>;

struct TunerResults {
  std::map<std::string_view, const TunerResult*> by_folder;
  std::map<std::string_view, std::vector<const TunerResult*>> by_kernel;
};

/// Whether they agree in the settings that Triton keeps with the code.
bool agree(const Settings& own, const Settings& tried) {
  return std::ranges::all_of(std::array{"num_warps", "num_stages", "num_ctas", "maxnreg"},
                             [&](const char* name) {
                               return own.contains(name) == tried.contains(name) &&
                                      (!own.contains(name) || own.at(name) == tried.at(name));
                             });
}

/// Triton's list names no folder, so a result belongs to a candidate only if no other agrees with
/// it.
Variant by_settings(const KernelFacts& kernel, const Candidates& candidates,
                    std::span<const TunerResult* const> results) {
  Variant variant = kernel.variant.value();
  const auto twins = std::ranges::count_if(candidates, [&](const KernelFacts* other) {
    return agree(variant.settings, other->variant.value().settings);
  });
  std::vector<const TunerResult*> own;
  std::ranges::copy_if(results, std::back_inserter(own), [&](const TunerResult* result) {
    return agree(variant.settings, result->settings);
  });
  if (own.empty()) {
    return variant;
  }
  const bool is_certain = twins == 1 && std::ranges::all_of(own, [&](const TunerResult* result) {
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
  std::vector<std::optional<Variant>> variants;
  for (const KernelFacts* kernel : candidates) {
    std::optional<Variant>& variant = variants.emplace_back(kernel->variant);
    if (const TunerResult* const winner = winner_at(kernel)) {
      variant.value().settings.insert(winner->settings.begin(), winner->settings.end());
      variant.value().chosen = true;
    } else if (has_winner) {
      variant.value().chosen = false;
    } else if (listed != results.by_kernel.end()) {
      variant = by_settings(*kernel, candidates, listed->second);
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
