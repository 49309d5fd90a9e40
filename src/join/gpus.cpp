#include "ptxres/join/steps.h"
#include "ptxres/model/catalogue.h"
#include "ptxres/support/format.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

/// The builds of one kernel of one translation unit.
struct Builds {
  ListedKernel kernel;
  std::vector<KernelFacts*> rows;
};

bool is_object_row(const KernelFacts& row) { return row.stored.holder == CodeHolder::object; }

/// The kernels of `--launches` ran on some GPU, and say nothing of which code there is.
bool is_profile_of_launches(const Evidence& part) {
  return !part.modules.empty() && part.modules.front().role == Role::given_launches;
}

std::map<std::string, Builds> builds_in(std::vector<Evidence>& all) {
  std::map<std::string, Builds> builds;
  std::map<std::string, Builds*> linkable;
  const auto add = [&](const ListedKernel& kernel) -> Builds& {
    Builds& known = builds.try_emplace(unit_key(kernel), Builds{kernel}).first->second;
    add_code(known.kernel.stored, kernel.stored);
    if (std::ranges::any_of(kernel.stored.code, &GpuCode::needs_link)) {
      linkable.emplace(kernel.path + '\n' + kernel.name, &known);
    }
    return known;
  };
  for (Evidence& part : all) {
    if (is_profile_of_launches(part)) {
      continue;
    }
    std::ranges::for_each(std::exchange(part.rowless, {}), add);
    for (KernelFacts& row : part.kernels) {
      if (row.arch && !is_object_row(row)) {
        add(listing_of(row, part.modules[row.module])).rows.push_back(&row);
      }
      row.gpus.clear();
    }
  }
  for (Evidence& part : all) {
    for (KernelFacts& row : part.kernels) {
      if (const auto linked =
              is_object_row(row) ? linkable.find(row.path + '\n' + row.name) : linkable.end();
          linked != linkable.end()) {
        linked->second->rows.push_back(&row);
        part.modules[row.module].origin = {row.path, linked->second->kernel.part};
      }
    }
  }
  return builds;
}

/// The rows whose figures are those of `code` on this GPU. Those of PTX are the ones for the
/// nearest architecture.
std::vector<KernelFacts*> rows_for(const Builds& builds, const GpuCode& code, Arch gpu) {
  std::vector<KernelFacts*> rows;
  std::vector<GpuCode> targets;
  for (KernelFacts* row : builds.rows) {
    if ((row->saved || is_object_row(*row) == code.needs_link) &&
        (code.is_ptx || row->arch == code.arch)) {
      rows.push_back(row);
      targets.push_back({row->arch.value()});
    }
  }
  const GpuCode* const nearest = code_for(gpu, targets);
  std::erase_if(rows, [&](const KernelFacts* row) {
    return nearest == nullptr || row->arch != nearest->arch;
  });
  return rows;
}

bool is_selected(const KernelFacts& row, const Selection& selection) {
  return !row.gpus.empty() || !row.arch ||
         (filters_in(selection, *row.arch) && !is_object_row(row));
}

/// Returns the kernels that are left without a row, and the code that has no figures.
Evidence assign_gpus(std::vector<Evidence>& all, const Selection& selection) {
  Evidence rest;
  std::set<std::pair<std::string, std::string>> unmeasured;
  for (auto& [key, builds] : builds_in(all)) {
    for (const Gpu& gpu : selection.gpus) {
      const GpuCode* const code = code_on(gpu.arch, builds.kernel.stored);
      if (code == nullptr) {
        continue;
      }
      const std::vector<KernelFacts*> rows = rows_for(builds, *code, gpu.arch);
      for (KernelFacts* row : rows) {
        row->gpus.push_back(gpu);
      }
      if (rows.empty()) {
        unmeasured.emplace(builds.kernel.path,
                           formatted("there are no figures for the {0} code that {1} would run; a "
                                     "saved report has them if it is saved with --arch '{1}'",
                                     to_string(*code), gpu.label));
      }
    }
    bool has_row = false;
    for (KernelFacts* row : builds.rows) {
      if (is_selected(*row, selection)) {
        has_row = true;
        row->stored = builds.kernel.stored;
      }
    }
    if (!has_row) {
      rest.rowless.push_back(std::move(builds.kernel));
    }
  }
  for (const auto& [path, reason] : unmeasured) {
    rest.omissions.push_back({.reason = reason, .location = {.file = path}});
  }
  return rest;
}

} // namespace

std::vector<Evidence> with_gpus(std::vector<Evidence> all, const Selection& selection) {
  if (selection.gpus.empty()) {
    return all;
  }
  Evidence rest = assign_gpus(all, selection);
  for (Evidence& part : all) {
    if (is_profile_of_launches(part)) {
      continue;
    }
    std::vector<std::size_t> kept;
    for (std::size_t row = 0; row < part.kernels.size(); ++row) {
      if (is_selected(part.kernels[row], selection)) {
        kept.push_back(row);
      }
    }
    if (kept.empty() && std::ranges::any_of(part.kernels, is_object_row)) {
      part.modules.clear();
    }
    std::erase_if(part.observations, [&](const Finding& finding) {
      return finding.row && !std::ranges::binary_search(kept, *finding.row);
    });
    keep_rows(part.kernels, part.observations, kept);
  }
  all.push_back(std::move(rest));
  return all;
}

} // namespace ptxres
