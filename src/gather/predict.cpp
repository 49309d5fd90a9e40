#include "ptxres/account/account.h"
#include "ptxres/account/allocations.h"
#include "ptxres/account/dynamic.h"
#include "ptxres/gather/halves.h"
#include "ptxres/gather/host_launches.h"
#include "ptxres/lint/lint.h"
#include "ptxres/names/demangle.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/profile/names.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/format.h"

#include <set>

namespace ptxres {
namespace {

KernelFacts facts_of(const KernelAccount& account, const ParsedPtx& ptx, const std::string& path,
                     Arch arch) {
  const auto& [source, module] = ptx;
  const ptx::Function& entry = module.functions[account.entry];
  Location location{path, source.name() == path ? source.line_of(entry.offset) : 0};
  if (std::optional<Location> line = ptx::source_line(module, source, entry.first_loc)) {
    location = {std::move(line->file), line->line};
  }
  LaunchBounds bounds = entry.bounds;
  bounds.are_known = true;
  return {.name = std::string(entry.name),
          .demangled = demangle(entry.name),
          .path = path,
          .arch = arch,
          .target = module.target,
          .internal = entry.linkage == ptx::Linkage::internal && module.version >= Version{3, 1},
          .location = std::move(location),
          .bounds = bounds,
          .has_other_launches = entry.address_taken};
}

/// The launches that the kernel has for sure: by the options, its bounds, its compiler and its
/// host.
KernelFacts with_own_launches(KernelFacts kernel, const Context& context, const OwnLaunches& own) {
  kernel.settings = settings_for(context.options->policy, kernel);
  kernel.launches = records_of(kernel.name, own.recordings);
  add_host_launches(kernel, own.host);
  return kernel;
}

/// With each profiled launch that the join could give it too.
std::vector<LaunchSettings> possible_launches(KernelFacts kernel, const Context& context) {
  for (const std::string& key : loose_keys(kernel.demangled)) {
    for (auto [entry, end] = context.profiled.equal_range(key); entry != end; ++entry) {
      if (likeness(entry->second.name, kernel.name, kernel.demangled) != Likeness::none) {
        std::ranges::copy(entry->second.launches, std::back_inserter(kernel.launches));
      }
    }
  }
  return launches_of(kernel);
}

/// Just "any block" if some launch's is unknown, or if they are too many to follow each.
std::vector<std::optional<Block>> blocks_of(std::span<const LaunchSettings> launches) {
  constexpr std::size_t most_blocks = 8;
  std::vector<std::optional<Block>> blocks;
  for (const LaunchSettings& launch : launches) {
    if (std::ranges::count(blocks, launch.block) == 0) {
      blocks.push_back(launch.block);
    }
    if (!launch.block || blocks.size() > most_blocks) {
      return {std::nullopt};
    }
  }
  return blocks;
}

/// The blocks that it has with its profiled launches, and those that it has without them.
std::vector<std::optional<Block>> candidate_blocks(const KernelFacts& kernel,
                                                   const Context& context) {
  std::vector<std::optional<Block>> blocks = blocks_of(possible_launches(kernel, context));
  for (const std::optional<Block> block : blocks_of(launches_of(kernel))) {
    if (std::ranges::count(blocks, block) == 0) {
      blocks.push_back(block);
    }
  }
  return blocks;
}

/// The module with the code of the functions that inference needs, unless those are too many to
/// hold; their figures then stay unknown.
std::optional<ptx::Module> code_for(const ParsedPtx& ptx, std::span<const KernelAccount> kernels,
                                    bool infers) {
  std::vector<bool> needed;
  for (const KernelAccount& kernel : kernels) {
    if (has_allocations(kernel.ledger) || (infers && gains_by_inference(ptx.module, kernel))) {
      needed.resize(ptx.module.functions.size());
      for (const Reach::Step& step : kernel.reach.steps) {
        needed[step.function] = true;
      }
    }
  }
  try {
    return needed.empty() ? std::nullopt : std::optional(ptx::parse_code_of(ptx.source, needed));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Omission> unknown_directives(const ParsedPtx& ptx) {
  constexpr std::size_t most_named = 100;
  std::vector<Omission> omissions;
  std::set<std::string_view> named;
  for (const auto [begin, end] : ptx.module.unknown_directives) {
    const std::string_view name = ptx.source.text().substr(begin, end - begin).substr(0, 40);
    if (named.size() < most_named && named.insert(name).second) {
      omissions.push_back(
          {.reason =
               formatted("the directive {} is newer than ptxres, and could declare memory", name),
           .location = {ptx.source.name(), ptx.source.line_of(begin)}});
    }
  }
  return omissions;
}

} // namespace

ParsedPtx::ParsedPtx(std::string name, const Buffer& bytes, const GatherOptions& options)
    : source(std::move(name), bytes),
      module(ptx::parse(source,
                        options.lint ? ptx::Detail::instructions : ptx::Detail::declarations)) {}

PredictedHalf predict(const ParsedPtx& ptx, const std::string& path, const Target& target,
                      const Context& context, const OwnLaunches& own) {
  const GatherOptions& options = *context.options;
  const auto& [source, module] = ptx;
  const auto is_selected = [&](std::string_view name) {
    return selects_kernel(options.selection, name);
  };
  // Lint judges a function's accesses by where every kernel puts their variables.
  Accounts accounts =
      account(module, source, target.arch, mode_of(target.ptxas_options),
              [&](std::string_view name) { return options.lint || is_selected(name); });
  if (options.lint) {
    const auto launches = [&](const KernelAccount& kernel) {
      return possible_launches(
          with_own_launches(facts_of(kernel, ptx, path, target.arch), context, own), context);
    };
    append_moving(accounts.findings, lint({&module, &source, &accounts, target.arch, launches}));
  }
  const std::optional<ptx::Module> code =
      options.lint ? std::nullopt : code_for(ptx, accounts.kernels, options.infer);
  PredictedHalf half{.ptx_version = module.version,
                     .ledger = std::move(accounts.module),
                     .findings = std::move(accounts.findings),
                     .omissions = unknown_directives(ptx),
                     .artifact = {source.buffer(), {}, source.name(), target.ptxas_options},
                     .is_relocatable = mode_of(target.ptxas_options).relocatable,
                     .is_debug = module.debug};
  half.kernels.reserve(accounts.kernels.size());
  for (KernelAccount& account : accounts.kernels) {
    if (options.lint && !is_selected(module.functions[account.entry].name)) {
      continue;
    }
    KernelFacts& kernel = half.kernels.emplace_back(facts_of(account, ptx, path, target.arch));
    const bool infers = options.infer && gains_by_inference(module, account);
    if (code && (infers || has_allocations(account.ledger))) {
      const std::vector<std::optional<Block>> blocks =
          candidate_blocks(with_own_launches(kernel, context, own), context);
      if (infers) {
        account.ledger = inferred_ledger(*code, source, account, target.arch, blocks);
      }
      if (has_allocations(account.ledger)) {
        account.ledger =
            with_allocations(std::move(account.ledger), *code, account.entry,
                             std::ranges::max(blocks, {}, [](std::optional<Block> block) {
                               return block ? block->threads() : 0;
                             }));
      }
    }
    kernel.predicted = std::move(account.ledger);
    kernel.callees = std::move(account.callees);
  }
  return half;
}

} // namespace ptxres
