#pragma once

#include "ptxres/ptx/module.h"

#include <cstdint>
#include <string>
#include <vector>

namespace ptxres {

/// What one entry reaches, as ptxas sees it: dead code counts, and one use of a function pointer
/// reaches every function whose address is taken anywhere in the module.
struct Reach {
  struct Step {
    ptx::FunctionId function;
    /// The index of the step that leads here, or `ptx::none` for the entry.
    std::uint32_t caller;
    bool through_pointer;
  };
  struct Use {
    ptx::VariableId variable;
    /// The index of the first step that names or declares it.
    std::uint32_t step;
  };

  /// Breadth first, so each step's chain of callers is a shortest one.
  std::vector<Step> steps;
  /// Module variables that reached code names, and every variable that reached functions declare.
  std::vector<Use> variables;
};

class CallGraph {
public:
  explicit CallGraph(const ptx::Module& module);

  /// Takes time in proportion to what it returns.
  Reach reach(ptx::FunctionId entry);

  /// The function itself, or what it is an alias of.
  [[nodiscard]] ptx::FunctionId definition_of(ptx::FunctionId function) const;

private:
  void find_pointer_users();

  const ptx::Module* module_;
  /// For each function, whether it leads to every function whose address is taken.
  std::vector<bool> uses_pointers_;
  std::vector<ptx::FunctionId> address_taken_;
  /// The number of the last walk that saw each function and variable.
  std::vector<std::uint32_t> function_seen_;
  std::vector<std::uint32_t> variable_seen_;
  std::uint32_t walk_ = 0;
};

/// "k -> f -> (pointer) g". A long chain keeps its start and its last few calls.
std::string call_chain(const ptx::Module& module, const Reach& reach, std::uint32_t step);

} // namespace ptxres
