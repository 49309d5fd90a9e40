#pragma once

#include "ptxres/ptx/module.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ptxres {

/// How many instructions can write each register of a function. A register that arrives with a
/// value counts one.
std::vector<std::uint32_t> count_writes(const ptx::Code& code);

/// A variable's address plus a constant, or, with no variable, the constant alone.
struct Known {
  ptx::VariableId variable = ptx::none;
  std::uint64_t offset = 0; // Modulo 2^64.
};

/// The constants in one function, followed through the registers that are written exactly once.
class Values {
public:
  explicit Values(const ptx::Code& code);

  [[nodiscard]] std::optional<Known> of(const ptx::Operand& operand) const;

  /// For each instruction, whether it can run. Debug code keeps the branches that constants rule
  /// out.
  [[nodiscard]] std::vector<bool> reachable() const;

private:
  [[nodiscard]] std::optional<Known> evaluate(const ptx::Instruction& instruction) const;

  const ptx::Code* code_;
  std::vector<std::optional<Known>> values_;
};

} // namespace ptxres
