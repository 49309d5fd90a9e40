#include "ptxres/model/diff.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

namespace ptxres {

std::optional<std::int64_t> MetricChange::delta() const {
  return before && after ? std::optional(signed_difference(*after, *before)) : std::nullopt;
}

std::string describe(const MetricChange& change) {
  const std::string_view label = info_of(change.metric).label;
  if (!change.before || !change.after) {
    return change.before
               ? formatted("{} was {} and is now unknown", label, *change.before)
               : formatted("{} was unknown and is now {}", label, change.after.value_or(0));
  }
  return formatted("{:+} {}{}{} ({} {} to {})", change.delta().value_or(0), label,
                   change.causes.empty() ? "" : ": ", join(change.causes, ", "),
                   change.causes.empty() ? "from" : "in all,", *change.before, *change.after);
}

} // namespace ptxres
