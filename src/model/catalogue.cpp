#include "ptxres/model/catalogue.h"

#include "ptxres/names/demangle.h"

#include <algorithm>
#include <unordered_map>

namespace ptxres {

GpuCode code_of(const KernelFacts& row) {
  const Arch arch = row.arch.value();
  const bool is_built =
      row.stored.code.empty()
          ? is_from_baseline(row) || (row.measured && row.measured->source != Source::ptxas)
          : std::ranges::any_of(row.stored.code, [&](const GpuCode& code) {
              return !code.is_ptx && code.arch == arch;
            });
  return {.arch = arch, .is_ptx = !is_built};
}

bool is_run_by(Arch gpu, const KernelFacts& row, std::span<const GpuCode> builds) {
  const GpuCode* const chosen = code_for(gpu, builds);
  return chosen != nullptr && row.arch && code_of(row) == *chosen;
}

StoredCode stored_of(const KernelFacts& row) {
  if (!row.stored.code.empty() || !row.arch) {
    return row.stored;
  }
  const GpuCode own = code_of(row);
  return {.code = {own.is_ptx ? GpuCode{row.target.value_or(own.arch), true} : own}};
}

ListedKernel listing_of(const KernelFacts& row, const ModuleInfo& module) {
  // A baseline does not keep the part. What tells namesakes apart is their code, which it has in
  // full for a named GPU, or else their ids.
  std::string part = part_name(module.origin);
  if (is_from_baseline(row)) {
    part = row.gpus.empty() ? row.id.unit.value_or("") : code_names(row.stored);
  }
  return {row.name, row.path, std::move(part), stored_of(row)};
}

std::string unit_key(const ListedKernel& kernel) {
  const bool is_whole = kernel.stored.holder == CodeHolder::fatbin;
  return kernel.path + '\n' + (is_whole ? kernel.part : "") + '\n' + kernel.name;
}

std::vector<CatalogueEntry> catalogue_of(const Report& report) {
  std::vector<CatalogueEntry> entries;
  std::unordered_map<std::string, std::size_t> index;
  const auto add = [&](ListedKernel kernel) -> CatalogueEntry& {
    const auto [known, is_new] = index.try_emplace(unit_key(kernel), entries.size());
    if (is_new) {
      return entries.emplace_back(CatalogueEntry{std::move(kernel), {}, {}});
    }
    add_code(entries[known->second].stored, kernel.stored);
    return entries[known->second];
  };
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    if (const Kernel& kernel = report.kernels[row]; kernel.arch) {
      add(listing_of(kernel, report.modules[kernel.module])).rows.push_back(row);
    }
  }
  for (const ListedKernel& kernel : report.rowless) {
    add(kernel);
  }
  std::unordered_map<std::string, StoredCode> in_files;
  std::vector<std::pair<CatalogueEntry*, const StoredCode*>> loose;
  for (CatalogueEntry& entry : entries) {
    if (entry.stored.holder != CodeHolder::fatbin) {
      StoredCode& all = in_files[stable_name(entry.name)];
      add_code(all, entry.stored);
      loose.emplace_back(&entry, &all);
    }
  }
  for (const auto& [entry, all] : loose) {
    entry->in_any_file = all->code;
  }
  return entries;
}

const GpuCode* code_in_any_file(Arch gpu, const CatalogueEntry& kernel) {
  return kernel.in_any_file.empty() ? code_on(gpu, kernel.stored)
                                    : code_for(gpu, kernel.in_any_file);
}

} // namespace ptxres
