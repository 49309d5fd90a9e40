#pragma once

#include "ptxres/account/account.h"

#include <optional>

/// What a kernel claims while it runs: tensor memory, and registers by `setmaxnreg`.
namespace ptxres {

/// Marks in the ledger which of the two the kernel's text names. Their amounts are then unknown.
void note_allocations(const ptx::Module& module, const SourceText& source, const Reach& reach,
                      Ledger& ledger);

bool has_allocations(const Ledger& ledger);

/// The ledger with the amounts, as far as the code shows them. `module` must have the code that the
/// entry reaches.
Ledger with_allocations(Ledger ledger, const ptx::Module& module, ptx::FunctionId entry,
                        std::optional<Block> block);

} // namespace ptxres
