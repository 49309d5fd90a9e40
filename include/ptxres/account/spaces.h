#pragma once

#include "ptxres/account/call_graph.h"
#include "ptxres/account/mode.h"
#include "ptxres/model/ledger.h"
#include "ptxres/ptx/module.h"

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

/// The rules of each memory space. docs/accounting.md states them in words.
namespace ptxres {

/// What every rule depends on.
struct Setting {
  const ptx::Module* module;
  const SourceText* source;
  MemoryModel memory;
  LayoutMode mode;
};

/// What the module as a whole imposes on each entry's shared memory.
struct SharedPlan {
  /// The dynamic array with the largest alignment.
  std::optional<ptx::VariableId> strictest_dynamic;
  /// In sorted mode, the one offset of each variable that several entries reach.
  std::unordered_map<ptx::VariableId, std::uint64_t> common_offsets;
};

SharedPlan plan_shared(const Setting& setting, CallGraph& graph);
/// Needs the parameters already in `ledger`, since sm_1x keeps them in shared memory.
void lay_out_shared(const Setting& setting, const SharedPlan& plan, const Reach& reach,
                    Ledger& ledger);

/// What the module as a whole imposes on each entry's constant bank 0.
struct ParamPlan {
  /// Where the parameters end, for the entry whose end is highest.
  std::uint64_t highest_end = 0;
  /// The textures, samplers and surfaces that the module declares.
  std::uint64_t handles = 0;
  /// Whether all of those are textures and surfaces at module scope.
  bool handles_are_plain = true;
  /// In debug code, a module's only entry pays for a handle that any function names.
  bool lone_entry_gets_handles = false;
};

ParamPlan plan_params(const Setting& setting);
void lay_out_params(const Setting& setting, const ParamPlan& plan, const Reach& reach,
                    Ledger& ledger);

Layout lay_out_constants(const Setting& setting);
Layout lay_out_globals(const Setting& setting);
/// ptxas keeps only the low 32 bits of a global's size.
inline constexpr std::uint64_t global_size_modulus = std::uint64_t{1} << 32U;

/// One function's part in any stack.
struct StackUse {
  std::uint64_t local_bytes = 0;
  std::uint64_t frame = 0;
  /// The frame, with the deepest chain of direct calls that does not recurse.
  std::uint64_t depth = 0;
  /// A recursive function that it reaches directly, or `ptx::none`.
  ptx::FunctionId recursion = ptx::none;
};

/// For every function of the module.
std::vector<StackUse> measure_stacks(const ptx::Module& module, const CallGraph& graph);
std::vector<Callee> callees_of(const ptx::Module& module, const std::vector<StackUse>& stacks,
                               const Reach& reach);
void lay_out_stack(const Setting& setting, const std::vector<StackUse>& stacks, const Reach& reach,
                   Ledger& ledger);

} // namespace ptxres
