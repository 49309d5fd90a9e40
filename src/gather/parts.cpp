#include "ptxres/gather/parts.h"

#include "ptxres/account/mode.h"
#include "ptxres/support/format.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/command_line.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

using Entries = std::vector<const ptx::Function*>;

std::string_view body_of(const ParsedPtx& ptx, const ptx::Function& function) {
  return ptx.source.text().substr(function.body, function.body_end - function.body);
}

/// Calls to other modules change bank 4, textures share slots, and ptxas compiles a function once
/// for all kernels if it is recursive or is called through a pointer.
bool has_independent_kernels(const ptx::Module& module) {
  const auto is_plain = [&](const ptx::Function& function) {
    // There is no recursion if functions call only earlier ones.
    const auto is_earlier = [&](ptx::FunctionId id) {
      const ptx::Function& callee = module.functions[id];
      return callee.is_defined() && (function.is_entry || callee.body < function.body);
    };
    return !function.address_taken && !function.uses_function_pointers && !function.uses_alloca &&
           function.alias_of == ptx::none && std::ranges::all_of(function.calls, is_earlier);
  };
  const auto takes_a_slot = [](const ptx::Variable& variable) {
    using enum ptx::Space;
    return variable.space == texture || variable.space == sampler || variable.space == surface;
  };
  return !module.debug && module.unknown_directives.empty() &&
         std::ranges::all_of(module.functions, is_plain) &&
         std::ranges::none_of(module.variables, takes_a_slot);
}

/// ptxas turns a few instructions into calls to the driver, which change bank 4 as other calls do.
bool may_call_the_driver(std::string_view text, Arch arch) {
  return contains(text, "tex.grad.") || (arch.number >= 120 && contains(text, "cp.async.bulk") &&
                                         contains(text, "shared::cluster"));
}

bool has_plain_options(std::span<const std::string> options) {
  const auto spelling = [](std::span<const std::string> words) {
    return replace_all(join(words, " "), "=", " ");
  };
  const bool are_all_known = spelling(code_shaping_options(options)) == spelling(options);
  const LayoutMode mode = mode_of(options);
  return are_all_known && !mode.sorted && !mode.relocatable && !mode.extensible;
}

/// What an entry's body adds to the figures of other kernels, as text for a cache key. Empty for
/// most.
std::string outward_effects(const ParsedPtx& ptx, const ptx::Function& entry) {
  const ptx::Module& module = ptx.module;
  if (std::ranges::any_of(entry.variables, [&](ptx::VariableId id) {
        return module.variables[id].space == ptx::Space::constant ||
               module.variables[id].space == ptx::Space::global;
      })) {
    return std::string(body_of(ptx, entry));
  }
  std::string names;
  for (const ptx::VariableId id : entry.references) {
    names +=
        module.variables[id].owner == ptx::none ? formatted("{} ", module.variables[id].name) : "";
  }
  for (const ptx::FunctionId id : entry.calls) {
    names += formatted("{} ", module.functions[id].name);
  }
  return names;
}

/// The module with each entry's body replaced.
std::string with_bodies(const ParsedPtx& ptx, const Entries& entries,
                        const std::function<std::string(const ptx::Function&)>& body) {
  std::string text;
  std::size_t copied = 0;
  for (const ptx::Function* entry : entries) {
    text.append(ptx.source.text().substr(copied, entry->body - copied)).append(body(*entry));
    copied = entry->body_end;
  }
  return text.append(ptx.source.text().substr(copied));
}

/// Shares of about equal length. Each gets at least one kernel.
std::vector<Entries> dealt(const ParsedPtx& ptx, Entries entries, unsigned hands) {
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const ptx::Function* entry) { return body_of(ptx, *entry).size(); });
  std::vector<Entries> shares(std::min<std::size_t>(hands, entries.size()));
  std::vector<std::size_t> bytes(shares.size());
  for (const ptx::Function* entry : entries) {
    const auto lightest = std::ranges::min_element(bytes);
    *lightest += body_of(ptx, *entry).size();
    shares[static_cast<std::size_t>(lightest - bytes.begin())].push_back(entry);
  }
  return shares;
}

/// ptxas parses even the kernels that it is told to skip, so those are emptied where that is safe.
Job job_for(const ParsedPtx& ptx, const Entries& all, const Entries& share, const Target& target) {
  Job job{.arch = target.arch, .options = target.ptxas_options};
  job.text = buffer_of(with_bodies(ptx, all, [&](const ptx::Function& entry) {
    const bool is_needed =
        std::ranges::count(share, &entry) != 0 || !outward_effects(ptx, entry).empty();
    return std::string(is_needed ? body_of(ptx, entry) : "{ret;}");
  }));
  if (share.size() != all.size()) {
    for (const ptx::Function* entry : share) {
      job.entries.emplace_back(entry->name);
    }
  }
  return job;
}

bool is_unremarkable(const Assembly& part) {
  return part.outcome == AssemblyResult::assembled && part.log.findings.empty() &&
         part.log.omissions.empty() && part.log.loose_functions.empty();
}

/// For each kernel, the cache holds the key of a job that has assembled it.
class PartedRun {
public:
  PartedRun(const Ptxas& ptxas, const ParsedPtx& ptx, const Target& target, Entries all)
      : ptxas_(&ptxas), ptx_(&ptx), target_(&target), all_(std::move(all)),
        surroundings_(
            ptxas.key_of({buffer_of(with_bodies(ptx, all_,
                                                [&](const ptx::Function& entry) {
                                                  return '{' + outward_effects(ptx, entry) + '}';
                                                })),
                          target.arch, target.ptxas_options})) {}

  /// Returns whether the cache had it.
  bool recall(const ptx::Function& entry) {
    const std::optional<Buffer> job = ptxas_->cache().load(key_of(entry));
    if (!job) {
      return false;
    }
    const auto [part, is_new] = recalled_.try_emplace(std::string(job->bytes));
    if (is_new) {
      part->second = ptxas_->recall(part->first, ptx_->source.name()).value_or(Assembly());
    }
    return take(entry, part->second);
  }

  /// Returns whether the run is settled: by every kernel's figures, or by a time-out. With
  /// `checks_the_rest`, ptxas also reads the kernels that it does not assemble, since it gives no
  /// figures for a module that it cannot parse.
  bool assemble(const Entries& missing, bool checks_the_rest, unsigned jobs) {
    const std::vector<Entries> shares = dealt(*ptx_, missing, jobs);
    std::vector<std::string> keys(shares.size() + (checks_the_rest ? 1 : 0));
    std::vector<Assembly> parts(keys.size());
    parallel_for(parts.size(), jobs, [&](std::size_t i) {
      const Job job =
          i < shares.size() ? job_for(*ptx_, all_, shares[i], *target_) : check_of_the_whole();
      keys[i] = ptxas_->key_of(job);
      parts[i] = ptxas_->assemble(job, ptx_->source.name());
    });
    if (const auto slow = std::ranges::find_if(parts, &Assembly::timed_out); slow != parts.end()) {
      result_ = std::move(*slow); // The whole would only take longer.
      return true;
    }
    if (checks_the_rest && !is_unremarkable(parts.back())) {
      return false;
    }
    for (std::size_t i = 0; i < shares.size(); ++i) {
      for (const ptx::Function* entry : shares[i]) {
        if (!take(*entry, parts[i])) {
          return false;
        }
        ptxas_->cache().store(key_of(*entry), keys[i]);
      }
    }
    return true;
  }

  Assembly finish() { return std::move(result_); }

private:
  [[nodiscard]] std::string key_of(const ptx::Function& entry) const {
    return Cache::key_of({"kernel 1", surroundings_, entry.name, body_of(*ptx_, entry)});
  }

  [[nodiscard]] Job check_of_the_whole() const {
    const ptx::Function* const shortest = std::ranges::min(
        all_, {}, [&](const ptx::Function* entry) { return body_of(*ptx_, *entry).size(); });
    return {ptx_->source.buffer(),
            target_->arch,
            target_->ptxas_options,
            {std::string(shortest->name)}};
  }

  bool take(const ptx::Function& entry, const Assembly& part) {
    const auto kernel = std::ranges::find(part.log.kernels, entry.name, &MeasuredKernel::name);
    if (kernel == part.log.kernels.end() || !is_unremarkable(part)) {
      return false;
    }
    result_.log.kernels.push_back(*kernel);
    return true;
  }

  const Ptxas* ptxas_;
  const ParsedPtx* ptx_;
  const Target* target_;
  Entries all_;
  /// A key for everything but the bodies of the kernels.
  std::string surroundings_;
  std::map<std::string, Assembly> recalled_;
  Assembly result_{.outcome = AssemblyResult::assembled};
};

} // namespace

std::optional<Assembly> assemble_in_parts(const Ptxas& ptxas, const ParsedPtx& ptx,
                                          const Target& target, const Context& context) {
  // Below this, ptxas takes little longer than it needs to start.
  constexpr std::size_t smallest_module = 32768;
  Entries all = addresses_of(ptx.module.functions);
  std::erase_if(all, [](const ptx::Function* function) {
    return !function->is_entry || !function->is_defined();
  });
  std::ranges::sort(all, {}, &ptx::Function::body);
  if (all.size() < 2 || ptx.source.text().size() < smallest_module ||
      context.options->keep_artifacts || !has_plain_options(target.ptxas_options) ||
      !has_independent_kernels(ptx.module) || may_call_the_driver(ptx.source.text(), target.arch)) {
    return std::nullopt;
  }
  if (std::optional<Assembly> whole =
          ptxas.recall(ptxas.key_of({ptx.source.buffer(), target.arch, target.ptxas_options}),
                       ptx.source.name())) {
    return whole;
  }
  PartedRun run(ptxas, ptx, target, all);
  Entries missing;
  bool leaves_any_out = false;
  for (const ptx::Function* entry : all) {
    if (!selects_kernel(context.options->selection, entry->name)) {
      leaves_any_out = true;
    } else if (!run.recall(*entry)) {
      missing.push_back(entry);
    }
  }
  // A `.loc` can refer to one in another kernel, which an edit may have taken away.
  const bool checks_the_rest =
      leaves_any_out || (missing.size() != all.size() && contains(ptx.source.text(), "inlined_at"));
  return run.assemble(missing, checks_the_rest, context.jobs_per_unit) ? std::optional(run.finish())
                                                                       : std::nullopt;
}

} // namespace ptxres
