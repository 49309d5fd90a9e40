#include "ptxres/account/account.h"
#include "ptxres/gather/halves.h"
#include "ptxres/lint/lint.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"

#include <set>

namespace ptxres {
namespace {

KernelFacts facts_of(KernelAccount account, const ParsedPtx& ptx, const std::string& path,
                     Arch arch) {
  const auto& [source, module] = ptx;
  const ptx::Function& entry = module.functions[account.entry];
  Location location{path, source.name() == path ? source.line_of(entry.offset) : 0};
  if (std::optional<Location> line = ptx::source_line(module, source, entry.first_loc)) {
    location = {std::move(line->file), line->line};
  }
  return {.name = std::string(entry.name),
          .demangled = demangle(entry.name),
          .path = path,
          .arch = arch,
          .target = module.target,
          .internal = entry.linkage == ptx::Linkage::internal && module.version >= Version{3, 1},
          .location = std::move(location),
          .bounds = entry.bounds,
          .predicted = std::move(account.ledger),
          .callees = std::move(account.callees)};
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
                      const GatherOptions& options) {
  const auto& [source, module] = ptx;
  const auto is_selected = [&](std::string_view name) {
    return selects_kernel(options.selection, name);
  };
  // Lint judges a function's accesses by where every kernel puts their variables.
  Accounts accounts =
      account(module, source, target.arch, mode_of(target.ptxas_options),
              [&](std::string_view name) { return options.lint || is_selected(name); });
  if (options.lint) {
    append_moving(accounts.findings, lint({&module, &source, &accounts, target.arch}));
  }
  PredictedHalf half{.ptx_version = module.version,
                     .ledger = std::move(accounts.module),
                     .findings = std::move(accounts.findings),
                     .omissions = unknown_directives(ptx),
                     .artifact = {source.buffer(), {}, source.name(), target.ptxas_options}};
  half.kernels.reserve(accounts.kernels.size());
  for (KernelAccount& account : accounts.kernels) {
    if (!options.lint || is_selected(module.functions[account.entry].name)) {
      half.kernels.push_back(facts_of(std::move(account), ptx, path, target.arch));
    }
  }
  return half;
}

} // namespace ptxres
