#include "ptxres/join/join.h"

#include "ptxres/join/steps.h"
#include "ptxres/support/parallel.h"

#include <map>
#include <set>

namespace ptxres {
namespace {

/// One file read for several architectures says the same things several times.
std::vector<Report> without_repeats(std::vector<Report> parts) {
  std::set<std::string> seen;
  std::map<std::string, Omission*> omitted;
  for (Report& part : parts) {
    std::erase_if(part.observations, [&](const Finding& finding) {
      return !finding.row &&
             !seen.insert(to_string(finding.location) + finding.kernel + finding.message).second;
    });
    std::vector<Omission> omissions = std::exchange(part.omissions, {});
    part.omissions.reserve(omissions.size());
    for (Omission& omission : omissions) {
      const auto [first, is_new] =
          omitted.try_emplace(to_string(omission.location) + omission.kernel + omission.reason);

      if (is_new) {
        first->second = &part.omissions.emplace_back(std::move(omission));
      } else if (omission.location.line == 0 && omission.kernel.empty()) {
        first->second->count += omission.count; // Another part of the same file.
      }
    }
  }
  return parts;
}

} // namespace

Report join_evidence(std::vector<Evidence> evidence, const Request& request, const Policy& policy) {
  for (Evidence& part : evidence) {
    part = with_own_code(with_companion_paired(std::move(part)));
  }
  evidence = with_kept_objects(std::move(evidence));
  evidence = with_log_paired(linked(with_variants(std::move(evidence))), request);
  evidence = with_launches_paired(with_gpus(std::move(evidence), request.selection), request);
  std::vector<Report> parts(evidence.size());
  constexpr std::size_t few_parts = 8; // Not worth starting a thread for.
  parallel_for(parts.size(), parts.size() <= few_parts ? 1 : request.jobs,
               [&](std::size_t part) { parts[part] = rows_of(std::move(evidence[part]), policy); });
  Report report = concatenated(without_repeats(std::move(parts)));
  append_moving(report.observations, linked_constant_findings(report));
  return with_coverage(with_ids(std::move(report), request.jobs), request);
}

} // namespace ptxres
