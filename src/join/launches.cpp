#include "ptxres/join/steps.h"
#include "ptxres/model/catalogue.h"
#include "ptxres/names/demangle.h"
#include "ptxres/profile/names.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>
#include <unordered_map>

/// Which kernel each record of `--launches` is of.
namespace ptxres {
namespace {

using Candidates = std::vector<KernelFacts*>;

bool is_given_launches(const Evidence& evidence) {
  return !evidence.modules.empty() && evidence.modules.front().role == Role::given_launches;
}

std::optional<std::uint64_t> known_figure(const KernelFacts& kernel, Metric metric) {
  return kernel.saved                      ? kernel.saved->usage[metric]
         : measured_figure(kernel, metric) ? measured_figure(kernel, metric)
                                           : predicted_figure(kernel, metric);
}

/// Keeps those with the highest score.
template <typename Score> void keep_best(Candidates& candidates, const Score& score) {
  if (!candidates.empty()) {
    const auto best = score(std::ranges::max(candidates, {}, score));
    std::erase_if(candidates, [&](KernelFacts* kernel) { return score(kernel) < best; });
  }
}

/// The record with its dynamic size, where the profiler gave only the sum.
LaunchRecord applied_to(const KernelFacts& kernel, LaunchRecord record) {
  if (const std::optional<std::uint64_t> fixed = known_figure(kernel, Metric::shared_bytes);
      fixed && record.total_shared_bytes >= fixed) {
    record.dynamic_shared_bytes = record.total_shared_bytes.value_or(0) - *fixed;
  }
  return record;
}

/// Whether nothing that is known of the kernel speaks against this being one of its launches.
bool fits(const KernelFacts& kernel, const KernelFacts& recorded, const LaunchRecord& record) {
  constexpr std::uint64_t fewest_reported_registers = 16;
  const auto agree = [](const auto& left, const auto& right) {
    return !left || !right || left == right;
  };
  const std::optional<std::uint64_t> registers = known_figure(kernel, Metric::registers);
  const auto is_planned = [&](const LaunchRecord& own) {
    return !is_compiler(own.source) ||
           agree(own.dynamic_shared_bytes, applied_to(kernel, record).dynamic_shared_bytes);
  };
  return agree(registers ? std::max(registers, {fewest_reported_registers}) : registers,
               measured_figure(recorded, Metric::registers)) &&
         agree(known_figure(kernel, Metric::shared_bytes),
               measured_figure(recorded, Metric::shared_bytes)) &&
         agree(kernel.bounds.required, record.block) &&
         (kernel.launches.empty() || is_planned(kernel.launches.front()));
}

/// The kernels of this name, in the code that the GPU would run, or in any if there is none.
Candidates kernels_named(const KernelFacts& recorded, Candidates candidates) {
  const auto likeness_of = [&](const KernelFacts* kernel) {
    return likeness(recorded.name, kernel->name, kernel->demangled);
  };
  std::erase_if(candidates,
                [&](const KernelFacts* kernel) { return likeness_of(kernel) == Likeness::none; });
  keep_best(candidates, likeness_of);
  const std::vector<GpuCode> builds = code_of_each(candidates);
  keep_best(candidates, [&](const KernelFacts* kernel) {
    return recorded.arch && is_run_by(*recorded.arch, *kernel, builds);
  });
  return candidates;
}

Finding unmatched_finding(std::span<const KernelFacts* const> unmatched) {
  constexpr std::size_t most_named = 5;
  constexpr std::size_t name_width = 80;
  std::vector<std::string> names;
  for (const KernelFacts* kernel : unmatched.first(std::min(unmatched.size(), most_named))) {
    names.push_back(elided_between_words(plain_name(kernel->demangled), name_width));
  }
  return {.rule = Rule::unmatched_launch,
          .message =
              formatted("the inputs lack {} that ran: {}{}", counted(unmatched.size(), "kernel"),
                        join(names, ", "), unmatched.size() > most_named ? ", ..." : ""),
          .location = {.file = unmatched.front()->path},
          .value = unmatched.size()};
}

/// Gives the launches of `recorded` to these kernels, and says what is ambiguous about that.
std::optional<std::string> hand_over(const KernelFacts& recorded, const Candidates& named) {
  std::optional<std::string> ambiguity;
  for (const LaunchRecord& record : recorded.launches) {
    // The profile can be of an earlier build, so its figures only choose among namesakes.
    Candidates chosen = named;
    keep_best(chosen, [&](const KernelFacts* kernel) { return fits(*kernel, recorded, record); });
    // Identical copies of a kernel do not make the match ambiguous.
    std::set<
        std::tuple<std::string_view, std::optional<std::uint64_t>, std::optional<std::uint64_t>>>
        distinct;
    for (KernelFacts* kernel : chosen) {
      const bool is_of_other_build = record.total_shared_bytes && !fits(*kernel, recorded, record);
      if (is_of_other_build) {
        ambiguity = "ran as another build, so its dynamic size, which is the trace's total less "
                    "today's static size, may be wrong";
      }
      distinct.emplace(kernel->name, known_figure(*kernel, Metric::shared_bytes),
                       known_figure(*kernel, Metric::code_bytes));
      LaunchRecord& applied = kernel->launches.emplace_back(applied_to(*kernel, record));
      applied.is_of_other_build = is_of_other_build;
      if (applied.total_shared_bytes && !applied.dynamic_shared_bytes) {
        ambiguity =
            "ran with less shared memory than its static part now is, so its dynamic size is "
            "unknown";
      }
    }
    if (distinct.size() > 1) {
      for (KernelFacts* kernel : chosen) { // Any of them may be one that did not run.
        kernel->has_other_launches |= !is_compiler(kernel->launches.front().source) &&
                                      (!kernel->host || kernel->host->gap != LaunchGap::none);
      }
      ambiguity =
          formatted("could be any of {} kernels, so each is given its launches", distinct.size());
    }
  }
  return ambiguity;
}

} // namespace

std::vector<Evidence> with_launches_paired(std::vector<Evidence> all, const Request& request) {
  if (!request.has_launches) {
    return all;
  }
  std::unordered_map<std::string, Candidates> by_key;
  for (Evidence& part : all) {
    for (KernelFacts& kernel :
         is_given_launches(part) ? std::span<KernelFacts>() : std::span(part.kernels)) {
      for (const std::string& key : loose_keys(kernel.demangled)) {
        by_key[key].push_back(&kernel);
      }
    }
  }
  for (Evidence& part : all) {
    if (!is_given_launches(part)) {
      continue;
    }
    std::vector<const KernelFacts*> unmatched;
    bool is_used = false;
    for (const KernelFacts& recorded : part.kernels) {
      const Candidates named = kernels_named(recorded, by_key[loose_key(recorded.demangled)]);
      is_used |= !named.empty();
      if (named.empty() && selects_kernel(request.selection, recorded.name)) {
        unmatched.push_back(&recorded);
      } else if (const std::optional<std::string> ambiguity = hand_over(recorded, named)) {
        part.observations.push_back({.rule = Rule::ambiguous_launch,
                                     .message = *ambiguity,
                                     .location = recorded.location,
                                     .kernel = recorded.name});
      }
    }
    if (!unmatched.empty()) {
      part.observations.push_back(unmatched_finding(unmatched));
    }
    if (!is_used && request.selection.kernel_globs.empty()) {
      part.omissions.push_back({.rule = Rule::unused_selector,
                                .reason = "none of its launches is of a kernel in the inputs",
                                .location = {.file = part.modules.front().origin.path}});
    }
    part.kernels.clear();
    part.modules.clear();
  }
  return all;
}

} // namespace ptxres
