#pragma once

#include "ptxres/account/account.h"
#include "ptxres/flow/extent.h"

#include <optional>
#include <span>
#include <vector>

/// Dynamic shared memory: which kernels have it, and what their addresses show of its size.
namespace ptxres {

/// Whether a variable stands for the start of dynamic shared memory.
bool is_dynamic_array(const ptx::Variable& variable);

/// Tells which kernels have dynamic shared memory, with a declaration or without.
class DynamicUsers {
public:
  DynamicUsers(const ptx::Module& module, const SourceText& source);
  bool includes(const Reach& reach);

private:
  enum class SharedUse : std::uint8_t { none, direct, other_memory };
  SharedUse shared_use_of(ptx::FunctionId id);

  const ptx::Module* module_;
  const SourceText* source_;
  std::vector<std::optional<SharedUse>> uses_;
};

flow::DynamicMemory memory_of(const ptx::Module& module, const SourceText& source,
                              const KernelAccount& kernel, Arch arch);

/// Whether following its addresses could tell more than its declarations do.
bool gains_by_inference(const ptx::Module& module, const KernelAccount& kernel);

/// Its ledger with the three inferred sizes, and with barriers that are named by registers counted.
/// `module` must have the code that it reaches. Each of `blocks` gets its sizes, and the join
/// chooses among them.
Ledger inferred_ledger(const ptx::Module& module, const SourceText& source,
                       const KernelAccount& kernel, Arch arch,
                       std::span<const std::optional<Block>> blocks);

} // namespace ptxres
