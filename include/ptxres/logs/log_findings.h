#pragma once

#include "ptxres/logs/log_lines.h"
#include "ptxres/model/finding.h"

#include <optional>
#include <string_view>

namespace ptxres {

/// The finding for an error, a warning or a piece of advice, with hexadecimal in decimal. Nothing
/// for a line that only reports progress. Its location is the message's own, which may be empty.
std::optional<Finding> finding_of(const LogMessage& message);

/// The first text in single quotes.
std::string_view quoted_name(std::string_view text);

} // namespace ptxres
