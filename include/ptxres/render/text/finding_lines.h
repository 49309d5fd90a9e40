#pragma once

#include "ptxres/render/sheet.h"

#include <cstdint>
#include <span>
#include <vector>

/// Which findings a person is shown, and which are only counted.
namespace ptxres {

enum class Brevity : std::uint8_t {
  all,
  /// The worst few of those that differ only in their kernel and their figures.
  few_of_a_kind,
  /// The worst for each rule and metric.
  one_for_each_rule,
};

/// A finding that is written, with the others that it stands for.
struct FindingLine {
  const Finding* finding;
  /// The rows of its kernel's other architectures that fail in the same words.
  std::vector<const Kernel*> other_rows;
  /// How many differ only in their kernel, and how many only resemble it.
  std::uint64_t same = 0;
  std::uint64_t similar = 0;
};

/// In the order of `findings`.
std::vector<FindingLine> finding_lines(const Sheet& sheet, std::span<const Finding* const> findings,
                                       Brevity brevity);

} // namespace ptxres
