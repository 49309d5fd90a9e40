#include "ptxres/profile/profile.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

bool is_trace(std::string_view head) {
  return trim(head).starts_with('{') && !contains(head, "\"schema_version\"") &&
         contains_any(head, {"\"traceEvents\"", "\"deviceProperties\""});
}

} // namespace

bool is_profile(std::string_view head) {
  return is_trace(head) || head.starts_with("==PROF== ") || has_ncu_header(head);
}

std::vector<Recording> read_profile(const std::string& name, Pieces bytes) {
  const std::string first(bytes());
  bytes = prefixed(first, std::move(bytes));
  const Pieces text =
      decoded(first.starts_with(gzip_magic) ? gunzipped(std::move(bytes)) : std::move(bytes));
  const std::string head(text());
  return (is_trace(head) ? read_trace : read_ncu_csv)(name, prefixed(head, text));
}

void LaunchTally::add(Recording recording) {
  const LaunchRecord& launch = recording.launch;
  const auto [x, y, z] = launch.block.value_or(Block{}).extents;
  const auto [known, is_new] = index_.try_emplace(
      {recording.kernel,
       {recording.arch.value_or(Arch{}).number, recording.registers, recording.static_shared_bytes,
        x, y, z, launch.dynamic_shared_bytes, launch.total_shared_bytes, launch.cluster}},
      recordings_.size());
  if (index_.size() > limits::distinct_launches) {
    throw Error(formatted("it has more than {} distinct launches", limits::distinct_launches));
  }
  if (is_new) {
    recordings_.push_back(std::move(recording));
    return;
  }
  Recording& earlier = recordings_[known->second];
  earlier.static_rounding_bytes =
      std::max(earlier.static_rounding_bytes, recording.static_rounding_bytes);
  LaunchRecord& sum = earlier.launch;
  sum.rounding_bytes = std::max(sum.rounding_bytes, launch.rounding_bytes);
  sum.count = saturating_add(sum.count.value_or(0), launch.count.value_or(0));
  sum.seconds = total_seconds(std::array{sum, launch});
}

std::optional<Block> block_in_text(std::string_view text) {
  std::array<std::uint64_t, 3> extents{};
  for (std::uint64_t& extent : extents) {
    text.remove_prefix(std::min(text.find_first_not_of("([, "), text.size()));
    const std::optional<std::uint64_t> number = consume_number(text);
    if (!number) {
      return std::nullopt;
    }
    extent = *number;
  }
  return block_of(extents[0], extents[1], extents[2]);
}

} // namespace ptxres
