#include "ptxres/check/gpus.h"

#include "ptxres/check/treatments.h"
#include "ptxres/names/demangle.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"
#include "ptxres/target/driver.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace ptxres {
namespace {

using Entries = std::vector<const CatalogueEntry*>;

/// Makes one finding of all the kernels of a file that have the same fault. A library has
/// thousands.
class FaultsByFile {
public:
  FaultsByFile(const Report& report, const Policy& policy) : report_(&report), policy_(&policy) {}

  /// The message is the count of the kernels, `fault`, their names, and `advice`.
  struct Fault {
    Rule rule;
    std::string fault;
    std::string advice;
    bool is_accepted = false;
  };

  /// `gpu` is for the budget rules that select by architecture.
  void add(const CatalogueEntry& kernel, const Gpu& gpu, const Fault& fault) {
    const std::optional<Treatment> treatment = treatment_for(kernel, gpu, fault.rule);
    // What the whole run allows is left for the verdict to count.
    if (treatment == Treatment::allow && treatment_of(*policy_, fault.rule, nullptr) != treatment) {
      return;
    }
    const Key key(kernel.path, fault.rule, fault.fault, fault.advice, treatment);
    groups_.try_emplace(key, fault, Entries()).first->second.second.push_back(&kernel);
  }

  [[nodiscard]] std::vector<Finding> findings() const {
    std::vector<Finding> all;
    for (const auto& [key, group] : groups_) {
      const auto& [fault, kernels] = group;
      Finding& finding = all.emplace_back(
          Finding{.rule = fault.rule,
                  .message = formatted("{} {}: {}{}", counted(kernels.size(), "kernel"),
                                       fault.fault, listed_names(kernels), fault.advice),
                  .location = {.file = kernels.front()->path},
                  .value = kernels.size()});
      finding.fails_gate &= !fault.is_accepted;
      if (std::get<std::optional<Treatment>>(key) == Treatment::deny) {
        finding.severity = Severity::error;
      }
    }
    return all;
  }

private:
  using Key = std::tuple<std::string, Rule, std::string, std::string, std::optional<Treatment>>;

  static std::string listed_names(std::span<const CatalogueEntry* const> kernels) {
    constexpr std::size_t most_named = 4;
    constexpr std::size_t name_width = 60;
    std::vector<std::string> names;
    for (const CatalogueEntry* kernel : kernels) {
      // The instantiations of a template share one name.
      const std::string demangled = demangle(kernel->name);
      const NameParts parts = split_name(demangled);
      std::string name = elided(parts.base, name_width) + (parts.arguments.empty() ? "" : "<..>");
      if (std::ranges::count(names, name) != 0) {
        continue;
      }
      if (names.size() == most_named) {
        return join(names, ", ") + ", ...";
      }
      names.push_back(std::move(name));
    }
    return join(names, ", ");
  }

  [[nodiscard]] std::optional<Treatment> treatment_for(const CatalogueEntry& entry, const Gpu& gpu,
                                                       Rule rule) const {
    if (policy_->file.rules.empty()) {
      return treatment_of(*policy_, rule, nullptr);
    }
    Kernel kernel = kernel_named(entry);
    kernel.gpus = {gpu};
    if (!entry.rows.empty()) {
      kernel.location = report_->kernels[entry.rows.front()].location;
    }
    return treatment_of(*policy_, rule, &kernel);
  }

  const Report* report_;
  const Policy* policy_;
  std::map<Key, std::pair<Fault, Entries>> groups_;
};

std::string gpu_title(const Gpu& gpu) {
  const std::string arch = to_string(gpu.arch);
  return gpu.label == arch ? arch : formatted("{} ({})", gpu.label, arch);
}

/// The reference's kernels, found by the names and the files of the run's.
class Predecessors {
public:
  Predecessors(const Report& before, const Report& after, const std::optional<Diff>& diff)
      : all_(catalogue_of(before)) {
    for (const CatalogueEntry& kernel : all_) {
      by_name_[stable_name(kernel.name)].push_back(&kernel);
    }
    for (const std::size_t row : diff ? diff->renamed : std::vector<std::size_t>()) {
      const Kernel& old = before.kernels[diff->old_rows[row].value()];
      by_name_.try_emplace(stable_name(after.kernels[row].name), by_name_[stable_name(old.name)]);
    }
  }

  /// Those of a file of the same name, if there are any.
  [[nodiscard]] Entries of(const CatalogueEntry& kernel) const {
    const auto named = by_name_.find(stable_name(kernel.name));
    if (named == by_name_.end()) {
      return {};
    }
    Entries same_file = named->second;
    std::erase_if(same_file, [&](const CatalogueEntry* old) {
      return file_name(old->path) != file_name(kernel.path);
    });
    return same_file.empty() ? named->second : same_file;
  }

private:
  std::vector<CatalogueEntry> all_;
  std::unordered_map<std::string, Entries> by_name_;
};

std::size_t count_served(const Entries& kernels, Arch gpu) {
  return static_cast<std::size_t>(std::ranges::count_if(kernels, [&](const CatalogueEntry* kernel) {
    return code_in_any_file(gpu, *kernel) != nullptr;
  }));
}

/// The named ones; or one of each architecture that `--arch` filters in.
std::vector<Gpu> guarded_gpus(const Selection& selection) {
  std::vector<Gpu> gpus = selection.gpus;
  for (const ArchTraits& traits : arch_table()) {
    const std::string name = typical_gpu({traits.number});
    if (!name.empty() &&
        (selection.archs.empty() ||
         std::ranges::count(selection.filters, traits.number, &Arch::number) != 0)) {
      gpus.push_back({name, {traits.number}});
    }
  }
  return gpus;
}

/// `now` and `before` are the copies of one kernel in one file.
bool is_lost(const Entries& now, const Entries& before, Arch gpu) {
  const std::size_t served = count_served(now, gpu);
  const std::size_t was_served = count_served(before, gpu);
  // A log does not show whether the PTX is still there.
  const auto had_ptx = [&](const CatalogueEntry* old) {
    return std::ranges::any_of(old->stored.code, [&](const GpuCode& code) {
      return code.is_ptx && runs_ptx(gpu, code.arch);
    });
  };
  if (served >= was_served ||
      (now.front()->stored.holder == CodeHolder::log && std::ranges::any_of(before, had_ptx))) {
    return false;
  }
  return served == 0 || now.size() - served > before.size() - was_served;
}

void add_lost_gpus(FaultsByFile& faults, std::span<const CatalogueEntry> kernels,
                   const Predecessors& predecessors, const Selection& selection) {
  const std::vector<Gpu> gpus = guarded_gpus(selection);
  std::map<std::pair<std::string_view, std::string>, Entries> copies;
  for (const CatalogueEntry& kernel : kernels) {
    const bool is_whole = kernel.stored.holder == CodeHolder::fatbin;
    Entries& known =
        copies[{is_whole ? std::string_view(kernel.path) : "", stable_name(kernel.name)}];
    if (is_whole || known.empty()) { // Outside fatbins, one stands for those of all files.
      known.push_back(&kernel);
    }
  }
  for (const auto& [key, now] : copies) {
    const Entries before = predecessors.of(*now.front());
    std::vector<std::string> titles;
    const Gpu* first = nullptr;
    for (const Gpu& gpu : gpus) {
      if (is_lost(now, before, gpu.arch)) {
        titles.push_back(gpu_title(gpu));
        first = first != nullptr ? first : &gpu;
      }
    }
    if (first != nullptr) {
      faults.add(*now.front(), *first,
                 {Rule::lost_gpu, "had code for " + join(titles, ", ") + ", and now none",
                  "; restore its -gencode, or name the GPUs that you support with --arch"});
    }
  }
}

/// Release 1 kept no list of the kernels that a GPU could not run.
bool records_code(const Report& report) {
  return std::ranges::any_of(report.kernels,
                             [](const Kernel& kernel) { return !kernel.stored.code.empty(); }) ||
         (report.kernels.empty() && !report.rowless.empty());
}

std::string advice_without_code(const CatalogueEntry& kernel) {
  return formatted("; there is only {}{}; if that is meant, --allow no-code-for-gpu, or allow it "
                   "by kernel or path in a budget file",
                   code_names(kernel.stored),
                   kernel.stored.holder == CodeHolder::log
                       ? " here, but this input does not show PTX, which the binary would"
                   : kernel.stored.linked_with.empty() ? ""
                                                       : ", and what it calls needs code too");
}

void add_driver_fault(FaultsByFile& faults, const CatalogueEntry& kernel, const Gpu& gpu,
                      const GpuCode& code, Version driver) {
  if (!code.needs_cuda) {
    faults.add(kernel, gpu,
               {Rule::unknown_figure, "of an unknown toolkit, so --driver cannot be checked",
                "; give the binary or the PTX"});
  } else if (*code.needs_cuda > driver) {
    faults.add(kernel, gpu,
               {Rule::driver_too_old,
                formatted("on {} would need {}, not {}", gpu_title(gpu),
                          describe_driver(*code.needs_cuda), describe_driver(driver)),
                code.is_ptx && driver_for_cubin(*code.needs_cuda) <= driver
                    ? formatted("; a driver cannot compile newer PTX, so add a cubin for {}",
                                to_string(gpu.arch))
                    : "; build with an older toolkit"});
  }
}

} // namespace

Kernel kernel_named(const ListedKernel& listed) {
  Kernel kernel;
  kernel.name = listed.name;
  kernel.demangled = demangle(listed.name);
  kernel.path = listed.path;
  return kernel;
}

std::vector<Finding> driver_findings(const Report& report, std::span<const Gpu> gpus,
                                     const Criteria& criteria) {
  const std::optional<Version> driver = criteria.selection.driver;
  if (!driver || gpus.empty()) {
    return {};
  }
  const std::vector<CatalogueEntry> kernels = catalogue_of(report);
  FaultsByFile faults(report, criteria.policy);
  for (const CatalogueEntry& kernel : kernels) {
    for (const Gpu& gpu : gpus) {
      if (const GpuCode* const code = code_on(gpu.arch, kernel.stored)) {
        add_driver_fault(faults, kernel, gpu, *code, *driver);
      }
    }
  }
  return faults.findings();
}

std::vector<Finding> gpu_findings(const Report& report, const Criteria& criteria,
                                  const std::optional<Diff>& diff) {
  const Selection& selection = criteria.selection;
  if (selection.gpus.empty() && !criteria.reference) {
    return {};
  }
  std::vector<CatalogueEntry> kernels = catalogue_of(report);
  std::erase_if(kernels, [](const CatalogueEntry& kernel) { return kernel.name.empty(); });
  const Report none;
  const Report& reference = criteria.reference ? criteria.reference->report : none;
  const Predecessors predecessors(reference, report, diff);
  const bool is_old_baseline = criteria.reference && !records_code(reference);
  FaultsByFile faults(report, criteria.policy);
  for (const CatalogueEntry& kernel : kernels) {
    for (const Gpu& gpu : selection.gpus) {
      const GpuCode* const code = code_in_any_file(gpu.arch, kernel);
      if (code == nullptr) {
        const Entries before = predecessors.of(kernel);
        const bool is_accepted =
            before.empty() ? is_old_baseline : count_served(before, gpu.arch) < before.size();
        faults.add(kernel, gpu,
                   {Rule::no_code_for_gpu, "with no code for " + gpu_title(gpu),
                    is_accepted ? "; " + criteria.reference.value().name + " had none either"
                                : advice_without_code(kernel),
                    is_accepted});
      } else if (code->is_ptx && code_on(gpu.arch, kernel.stored) != nullptr) {
        faults.add(kernel, gpu,
                   {Rule::jit, "would be compiled from PTX at start-up on " + gpu_title(gpu), ""});
      }
    }
  }
  if (criteria.reference) {
    add_lost_gpus(faults, kernels, predecessors, selection);
  }
  std::vector<Finding> findings = faults.findings();
  append_moving(findings, driver_findings(report, selection.gpus, criteria));
  return findings;
}

} // namespace ptxres
