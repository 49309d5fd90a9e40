#include "ptxres/gather/gather.h"

#include "ptxres/gather/host_launches.h"
#include "ptxres/gather/readers.h"
#include "ptxres/input/unpacker.h"
#include "ptxres/profile/names.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/path.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

namespace ptxres {
namespace {

Evidence evidence_of(const Finding& finding, const Context& /*context*/) {
  return {.observations = {finding}};
}

Evidence evidence_of(const Omission& omission, const Context& /*context*/) {
  return {.omissions = {omission}};
}

/// `run_with_containers` reads it instead.
Evidence evidence_of(const ContainerUnit& /*unit*/, const Context& /*context*/) { return {}; }

template <typename Kind> std::string path_of(const Kind& unit) {
  if constexpr (requires { unit.path; }) {
    return unit.path;
  } else if constexpr (requires { unit.origin; }) {
    return unit.origin.path;
  } else if constexpr (requires { unit.location; }) {
    return unit.location.file;
  } else {
    return unit.file.path;
  }
}

Evidence guarded_evidence_of(const Unit& unit, const Context& context) {
  return std::visit(
      [&](const auto& held) -> Evidence {
        try {
          return evidence_of(held, context);
        } catch (const Error& error) {
          return {.observations = {finding_of(error, path_of(held))}};
        } catch (const std::bad_alloc&) {
          return {.observations = {finding_of(Error("out of memory"), path_of(held))}};
        }
      },
      unit);
}

/// A guess at how long a unit takes. Long ones start first, so that no core is left alone with one.
std::uint64_t weight_of(const Unit& unit) {
  if (const auto* const binary = std::get_if<BinaryUnit>(&unit)) {
    return binary->fatbin.whole.size();
  }
  const auto* const ptx = std::get_if<PtxUnit>(&unit);
  return ptx != nullptr ? ptx->file.size : std::numeric_limits<std::uint64_t>::max();
}

HostView view_of_any(const Unit& unit, const Context& context) {
  const auto* const binary = std::get_if<BinaryUnit>(&unit);
  return binary != nullptr ? host_view_of(*binary, context) : HostView();
}

std::vector<HostCode*> host_code_of(const std::vector<Unit>& units, const Context& context) {
  std::set<HostCode*> all;
  for (const Unit& unit : units) {
    all.insert(view_of_any(unit, context).code);
  }
  all.erase(nullptr);
  return {all.begin(), all.end()};
}

/// A large library's host code takes a second to read. So that is a task of its own, which comes
/// first, and the kernels get their launches last.
std::vector<Evidence> run_units(const std::vector<Unit>& units, Context context) {
  context.jobs_per_unit = static_cast<unsigned>(std::max<std::size_t>(
      context.options->tools.jobs / std::max<std::size_t>(units.size(), 1), 1));
  std::vector<std::size_t> order(units.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t index) { return weight_of(units[index]); });
  std::vector<Evidence> parts(units.size());
  std::mutex mutex;
  std::size_t done = 0;
  const auto advance = [&](std::size_t step) {
    const std::scoped_lock lock(mutex);
    if (context.options->progress) {
      context.options->progress(done += step, units.size());
    }
  };
  advance(0);
  const std::vector<HostCode*> hosts = host_code_of(units, context);
  const unsigned jobs = context.options->tools.jobs;
  parallel_for(hosts.size() + units.size(), jobs, [&](std::size_t turn) {
    if (turn < hosts.size()) {
      hosts[turn]->read_once();
      return;
    }
    const std::size_t index = order[turn - hosts.size()];
    parts[index] = guarded_evidence_of(units[index], context);
    advance(1);
  });
  parallel_for(hosts.empty() ? 0 : units.size(), jobs, [&](std::size_t index) {
    parts[index] = with_host_launches(std::move(parts[index]), view_of_any(units[index], context));
  });
  return parts;
}

/// A container's members run a batch at a time, and their evidence stands in its place.
std::vector<Evidence> run_with_containers(const Inventory& inventory, const Context& context) {
  std::vector<Evidence> parts = run_units(inventory.units, context);
  std::vector<Evidence> all;
  all.reserve(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    all.push_back(std::move(parts[i]));
    if (const auto* const container = std::get_if<ContainerUnit>(&inventory.units[i])) {
      Unpacker unpacker(*container, inventory.options);
      for (bool has_more = true; has_more;) {
        const std::vector<Unit> batch = unpacker.next_batch();
        has_more = !batch.empty();
        append_moving(all, run_units(batch, context));
      }
    }
  }
  return all;
}

/// `--arch` names the PTX's targets here, so it does not filter the log.
Evidence given_log(const GatherOptions& options) {
  const GatherOptions all_archs{.selection = {.kernel_globs = options.selection.kernel_globs}};
  const LogUnit unit{input_name(options.log_path),
                     options.log_path == "-" ? std::make_shared<InputFile>("-") : nullptr, false,
                     true};
  Evidence log = guarded_evidence_of(unit, {&all_archs, nullptr});
  for (ModuleInfo& module : log.modules) {
    module.role = Role::given_log;
  }
  log.files = {options.log_path};
  return log;
}

/// Its kernels are named as the profiler spells them, so `--kernel` cannot filter them yet.
Evidence given_launches(const std::string& path) {
  const GatherOptions all_kernels;
  const ProfileUnit unit{input_name(path), path == "-" ? std::make_shared<InputFile>("-") : nullptr,
                         true};
  Evidence profile = guarded_evidence_of(unit, {&all_kernels, nullptr});
  if (profile.modules.empty() && profile.observations.empty()) {
    profile.observations.push_back(
        {.message = "it records no launch of a kernel", .location = {.file = unit.path}});
  }
  for (ModuleInfo& module : profile.modules) {
    module.role = Role::given_launches;
  }
  profile.files = {path};
  return profile;
}

} // namespace

std::vector<Evidence> gather(const Inventory& inventory, const GatherOptions& options) {
  Toolbox tools(options.tools);
  Context context{&options, &tools};
  std::vector<Evidence> all{{.files = inventory.files}};
  if (!options.log_path.empty()) {
    context.logged_archs.emplace();
    for (const KernelFacts& kernel : all.emplace_back(given_log(options)).kernels) {
      context.logged_archs->emplace(kernel.name, kernel.arch);
    }
  }
  for (const std::string& path : options.launch_paths) {
    for (const KernelFacts& kernel : all.emplace_back(given_launches(path)).kernels) {
      context.profiled.emplace(loose_key(kernel.demangled), kernel);
    }
  }
  append_moving(all, run_with_containers(inventory, context));
  tools.finish();
  return all;
}

Evidence described_kernel(const Figures& figures, std::span<const Arch> archs) {
  Measurement measured{.figures = figures};
  measured.figures.set(Metric::shared_bytes, figures[Metric::shared_bytes].value_or(0));
  measured.figures.set(Metric::barriers, figures[Metric::barriers].value_or(0));
  measured.figures.set(Metric::tensor_memory_columns, 0);
  Evidence evidence;
  for (const Arch arch : archs) {
    evidence.kernels.push_back({.module = evidence.modules.size(),
                                .arch = arch,
                                .measured = measured,
                                .settings = {.dynamic_shared_bytes = 0}});
    evidence.modules.push_back({.arch = arch});
  }
  return evidence;
}

} // namespace ptxres
