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
  const std::string totals = formatted("from {} to {}", *change.before, *change.after);
  const std::string causes = join(change.causes, ", ");
  return formatted("{:+} {}{}{}{}", change.delta().value_or(0), label, causes.empty() ? "" : ": ",
                   causes, causes.ends_with(totals) ? "" : " (" + totals + ")");
}

} // namespace ptxres
