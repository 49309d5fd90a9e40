#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxres {

/// `49152`, `0xc000`, `48K`, `48KB`, `48 KiB` or `1.5K`, in any case. K is 1024 and M is 1024 K.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// A number that is not negative, such as `2` or `2.5`.
std::optional<double> parse_decimal(std::string_view text);

/// The same as `parse_size`, for what a user typed: throws with the accepted forms.
std::uint64_t require_size(std::string_view text);

/// `50%`, `50` or `0.5`, as a fraction from 0 to 1. A bare number up to 1 is a fraction. Throws on
/// anything else.
double require_share(std::string_view text);

} // namespace ptxres
