#include "ptxres/lint/followed.h"

#include "ptxres/account/dynamic.h"
#include "ptxres/support/sequence.h"

#include <algorithm>

namespace ptxres {
namespace {

bool has_shared_memory(const KernelAccount& kernel) {
  return !kernel.ledger.shared.empty() || !kernel.ledger.figures[Metric::dynamic_shared_bytes];
}

/// Why the kernel's threads were not all followed; empty if they were.
std::string check_kernel(const Followed& code, LaunchSettings launch, AccessChecker& accesses,
                         BankChecker& banks) {
  const bool needs_shape = flow::needs_block_shape(code.slice.program);
  if (needs_shape && launch.block && launch.block->is_plain_count) {
    launch.block.reset();
  }
  bool is_whole = accesses.check_constants(code, launch);
  is_whole &= accesses.check_threads(code, launch);
  if (!launch.block && needs_shape) {
    return "it reads a second dimension of its block; give the shape, as --block 16x16 or 256x1";
  }
  // Any block of one dimension has the first warp, and most have all that their bounds allow.
  const std::optional<Block> likely = launch.block ? launch.block : code.root->bounds.maximum;
  is_whole &= banks.check(code, {likely.value_or(block_of(warp_size)), likely.has_value()});
  return is_whole ? "" : "it is too long to follow to its end";
}

} // namespace

std::vector<Finding> lint_addresses(const LintInput& input) {
  std::vector<Finding> findings;
  AccessChecker accesses(input, findings);
  BankChecker banks(input);
  const auto note = [&](const ptx::Function& function, const std::string& reason) {
    findings.push_back(finding_in(input, function,
                                  {.offset = function.offset, .loc = function.first_loc},
                                  Rule::not_followed, "not every access is checked: " + reason));
  };
  std::map<ptx::FunctionId, const KernelAccount*> kernels;
  for (const KernelAccount& kernel : input.accounts->kernels) {
    kernels.emplace(kernel.entry, &kernel);
  }
  for (ptx::FunctionId id = 0; id < input.module->functions.size(); ++id) {
    const ptx::Function& function = input.module->functions[id];
    std::optional<flow::Slice> slice =
        function.is_defined() ? flow::slice_of(*input.module, id, flow::Focus::all_accesses)
                              : std::nullopt;
    if (!slice) {
      if (function.is_defined()) {
        note(function, "it is too long to follow, or has a branch to an unknown place");
      }
      continue;
    }
    const auto kernel = kernels.find(id);
    if (kernel == kernels.end()) {
      accesses.check_constants({&function, std::move(*slice), {}}, {});
      continue;
    }
    const Followed code{&function, std::move(*slice),
                        memory_of(*input.module, *input.source, *kernel->second, input.arch)};
    std::string reason;
    for (const LaunchSettings& launch : input.launches_of(*kernel->second)) {
      reason = std::max(reason, check_kernel(code, launch, accesses, banks));
    }
    if (!reason.empty() && has_shared_memory(*kernel->second)) {
      note(function, reason);
    }
  }
  append_moving(findings, banks.findings());
  return findings;
}

} // namespace ptxres
