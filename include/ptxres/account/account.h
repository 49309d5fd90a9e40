#pragma once

#include "ptxres/account/call_graph.h"
#include "ptxres/account/mode.h"
#include "ptxres/model/finding.h"
#include "ptxres/model/ledger.h"
#include "ptxres/ptx/module.h"

#include <functional>
#include <string_view>
#include <vector>

namespace ptxres {

struct KernelAccount {
  ptx::FunctionId entry;
  Ledger ledger;
  std::vector<Callee> callees;
  Reach reach;
};

struct Accounts {
  ModuleLedger module;
  /// In the order of their definitions.
  std::vector<KernelAccount> kernels;
  std::vector<Finding> findings;
};

/// Lays out every memory space as ptxas would. Throws a located error if a total overflows, or
/// the kernels reach too much. With `wanted`, only the entries whose names it takes are accounted.
Accounts account(const ptx::Module& module, const SourceText& source, Arch arch,
                 LayoutMode mode = {}, const std::function<bool(std::string_view)>& wanted = {});

} // namespace ptxres
