#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

/// The figures in Nsight Compute's tables, as it or a spreadsheet writes them in any locale.
namespace ptxres {

struct NcuCell {
  std::string_view value;
  std::string_view unit;
};

struct RoundedSize {
  std::uint64_t bytes = 0;
  /// How far the real size can be from `bytes`, either way.
  std::uint64_t rounding = 0;
};

/// Reads the cells of one table. `4,096` can be read in two ways, so it learns from the table's
/// other cells. Each function throws for a cell that it cannot read in exactly one way.
class NcuNumbers {
public:
  /// Takes note of any cell, whatever it holds.
  void learn_from(NcuCell cell);

  [[nodiscard]] std::uint64_t count_in(NcuCell cell) const;
  [[nodiscard]] RoundedSize size_in(NcuCell cell) const;
  /// In bytes, with any fraction, as an average has.
  [[nodiscard]] double bytes_in(NcuCell cell) const;
  [[nodiscard]] double seconds_in(NcuCell cell) const;

private:
  struct Number {
    double value = 0;
    std::size_t decimals = 0;
  };

  /// `counts_units` says that ncu measures it in whole units, such as bytes or nanoseconds.
  [[nodiscard]] Number number_in(NcuCell cell, bool counts_units) const;

  bool has_decimal_point_ = false;
  bool has_decimal_comma_ = false;
  /// ncu prints two decimals or six, and may leave them out of a whole number.
  std::size_t decimals_ = 2;
};

} // namespace ptxres
