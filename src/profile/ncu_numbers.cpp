#include "ptxres/profile/ncu_numbers.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxres {
namespace {

constexpr double largest_figure = 1e15;

/// `text` as plain digits with a decimal point, if it is a number whose decimal mark is `mark`.
std::optional<std::string> respelled(std::string_view text, std::string_view mark) {
  const std::string_view fraction = after(text, mark);
  std::string_view rest = before(text, mark);
  std::string digits;
  do {
    const std::string_view group = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(group.size());
    const bool is_misplaced = digits.empty() ? group.empty() || (!rest.empty() && group.size() > 3)
                                             : group.size() != 3 || digits.front() == '0';
    if (is_misplaced) {
      return std::nullopt;
    }
    digits += group;
  } while (std::ranges::any_of(std::array{",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"},
                               [&](const char* gap) { return consume(rest, gap); }));
  if (!rest.empty() || !std::ranges::all_of(fraction, is_digit)) {
    return std::nullopt;
  }
  return fraction.empty() ? digits : digits + '.' + std::string(fraction);
}

/// `--print-metric-instances` adds a list, as in `4.10 (4.10)`.
std::string_view total_in(NcuCell cell) { return before(cell.value, " ("); }

Error unreadable(NcuCell cell) {
  return Error(formatted("'{}' is not a number that ncu writes, or its decimal mark is ambiguous; "
                         "give ncu's own file, made in an English locale",
                         cell.value));
}

double scale_of(std::string_view unit,
                std::initializer_list<std::pair<std::string_view, double>> scales) {
  for (const auto& [spellings, scale] : scales) {
    if (is_listed(lower_case(before(unit, "/")), spellings)) {
      return scale;
    }
  }
  throw Error(formatted("the unit '{}' is unknown here; export with --print-units base", unit));
}

double bytes_per(std::string_view unit) {
  return scale_of(unit,
                  {{"byte b", 1}, {"kbyte kb", 1e3}, {"mbyte mb", 1e6}, {"kibyte kib", 1024}});
}

} // namespace

void NcuNumbers::learn_from(NcuCell cell) {
  // A cell with no unit may be a version, or a list such as `0,1`.
  if (cell.unit.empty() || !contains_any(cell.value, {".", ","})) {
    return;
  }
  const std::optional<std::string> by_point = respelled(total_in(cell), ".");
  const std::optional<std::string> by_comma = respelled(total_in(cell), ",");
  if (by_point.has_value() != by_comma.has_value()) {
    (by_point ? has_decimal_point_ : has_decimal_comma_) = true;
    decimals_ = std::max(decimals_, after(by_point ? *by_point : *by_comma, ".").size());
  }
}

NcuNumbers::Number NcuNumbers::number_in(NcuCell cell, bool counts_units) const {
  const std::optional<std::string> by_point = respelled(total_in(cell), ".");
  const std::optional<std::string> by_comma = respelled(total_in(cell), ",");
  std::optional<std::string> text = by_point ? by_point : by_comma;
  if (by_point && by_comma && by_point != by_comma) {
    // One mark before three digits. ncu's own are a comma in a count, and a point in the rest.
    const bool is_as_ncu_writes = contains(total_in(cell), counts_units ? "," : ".");
    const bool shows_point = is_as_ncu_writes || (has_decimal_point_ && !counts_units);
    if (has_decimal_comma_ && !has_decimal_point_) {
      text = by_comma;
    } else if (has_decimal_comma_ || !shows_point) {
      throw unreadable(cell);
    }
  } else if (!by_point && !counts_units && !contains(total_in(cell), ",")) {
    throw unreadable(cell); // A spreadsheet has taken the point of `4.096000` for a gap.
  }
  const std::optional<double> value = text ? parse_decimal(*text) : std::nullopt;
  if (!text || !value || *value > largest_figure) {
    throw unreadable(cell);
  }
  return {*value, after(*text, ".").size()};
}

std::uint64_t NcuNumbers::count_in(NcuCell cell) const {
  const double count = number_in(cell, true).value;
  if (count != std::floor(count)) {
    throw unreadable(cell);
  }
  return static_cast<std::uint64_t>(count);
}

double NcuNumbers::bytes_in(NcuCell cell) const {
  const double scale = bytes_per(cell.unit);
  return std::min(number_in(cell, scale == 1).value * scale, largest_figure);
}

/// `4.10 Kbyte` is anything within 5 of 4100. Of those sizes, 4096 is the one that a program would
/// choose: it has the most factors of two.
RoundedSize NcuNumbers::size_in(NcuCell cell) const {
  const double scale = bytes_per(cell.unit);
  if (scale == 1) {
    return {count_in(cell), 0};
  }
  // A spreadsheet drops the zeros at the end of a fraction.
  const std::size_t shown = number_in(cell, false).decimals;
  const std::size_t decimals = shown == 0 ? decimals_ : std::max<std::size_t>(shown, 2);
  const auto margin =
      static_cast<std::uint64_t>(scale / std::pow(10, static_cast<double>(decimals)) / 2);
  const auto middle = static_cast<std::uint64_t>(std::llround(bytes_in(cell)));
  if (margin == 0 || middle <= margin) {
    return {middle, margin};
  }
  const std::uint64_t high = middle + margin;
  const std::uint64_t bytes = high & ~(std::bit_floor((middle - margin - 1) ^ high) - 1);
  return {bytes, std::max(high - bytes, bytes - (middle - margin))};
}

double NcuNumbers::seconds_in(NcuCell cell) const {
  constexpr double nanosecond = 1e-9;
  const double scale = scale_of(
      cell.unit,
      {{"ns nsecond", nanosecond}, {"us usecond", 1e-6}, {"ms msecond", 1e-3}, {"s second", 1}});
  return number_in(cell, scale == nanosecond).value * scale;
}

} // namespace ptxres
