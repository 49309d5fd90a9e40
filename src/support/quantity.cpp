#include "ptxres/support/quantity.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ptxres {
namespace {

std::optional<std::uint64_t> unit_bytes(std::string_view unit) {
  constexpr std::uint64_t kibibyte = 1024;
  if (is_one_of(unit, {"", "b", "bytes"})) {
    return 1;
  }
  if (is_one_of(unit, {"k", "kb", "kib"})) {
    return kibibyte;
  }
  if (is_one_of(unit, {"m", "mb", "mib"})) {
    return kibibyte * kibibyte;
  }
  return std::nullopt;
}

} // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  if (consume(rest, "0x")) {
    return parse_number(rest, 16);
  }
  const std::size_t digits = std::min(rest.find_first_not_of("0123456789."), rest.size());
  const std::string_view number = rest.substr(0, digits);
  const std::optional<std::uint64_t> unit = unit_bytes(trim(rest.substr(digits)));
  if (!unit) {
    return std::nullopt;
  }
  if (const std::optional<std::uint64_t> whole = parse_number(number)) {
    std::uint64_t bytes = 0;
    return __builtin_mul_overflow(*whole, *unit, &bytes) ? std::nullopt : std::optional(bytes);
  }
  // A bare `49.152` may hold a thousands separator, so a fraction needs a unit.
  constexpr double largest_exact = 0x1p53;
  const double bytes = parse_decimal(number).value_or(largest_exact) * static_cast<double>(*unit);
  if (*unit == 1 || bytes >= largest_exact || bytes != std::floor(bytes)) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(bytes);
}

std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, value, std::chars_format::fixed);
  if (failure != std::errc() || stop != end || !std::isfinite(value) || value < 0) {
    return std::nullopt;
  }
  return value;
}

std::uint64_t require_size(std::string_view text) {
  if (const std::optional<std::uint64_t> size = parse_size(text)) {
    return *size;
  }
  throw Error(formatted("'{}' is not a size; write it as 49152, 0xc000, 48K or 48KiB", text));
}

double require_share(std::string_view text) {
  text = trim(text);
  const bool percent = text.ends_with('%');
  const std::optional<double> number =
      parse_decimal(trim(text.substr(0, text.size() - (percent ? 1 : 0))));
  if (!number || *number > 100) {
    throw Error(formatted("'{}' is not an occupancy; write it as 50% or 0.5", text));
  }
  return percent || *number > 1 ? *number / 100 : *number;
}

} // namespace ptxres
