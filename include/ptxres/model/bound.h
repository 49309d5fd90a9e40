#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

/// What is known of a number. Every figure that a check reads is a `Bound`.
namespace ptxres {

/// Why a bound is wider than one value. Where two meet, the later one is kept.
enum class Reason : std::uint8_t {
  none,

  // With these the least is a real figure, and the true one can be higher.
  /// Nothing says how many threads a block has.
  block_size,
  /// No GPU has shown the rules of this launch.
  not_modelled,
  /// Nothing says how many barriers or columns of tensor memory limit the launch.
  limiter,
  /// A block may hold several allocations of tensor memory at once.
  allocations,
  /// cuobjdump's listing may or may not count the driver's 1,024 bytes.
  listing,
  /// The functions that the kernel calls can add to it.
  callees,
  /// The kernel has dynamic shared memory, or may have, and some launch's size is not known.
  dynamic_size,
  /// A log does not show whether there is dynamic shared memory.
  dynamic_unseen,
  /// The device link can add to it.
  device_link,
  /// Release 1 saved it in a baseline, without saying whether it was exact.
  old_baseline,

  // With these there is no real figure to go by.
  /// A profiler rounded it.
  rounded,
  /// It is from a file that seems to be of another build.
  other_build,
  /// Recursion or `alloca`.
  unbounded,
  /// The PTX gives an estimate, and ptxas did not measure it.
  estimate,
  /// No input records it.
  unrecorded,
};
inline constexpr auto reason_names = std::to_array<std::string_view>(
    {"none", "block_size", "not_modelled", "limiter", "allocations", "listing", "callees",
     "dynamic_size", "dynamic_unseen", "device_link", "old_baseline", "rounded", "other_build",
     "unbounded", "estimate", "unrecorded"});

/// By default nothing is known, so a bound that nobody filled in passes no check.
struct Bound {
  std::uint64_t least = 0;
  /// Absent if there is no limit.
  std::optional<std::uint64_t> most;
  /// A guess, between those two.
  std::optional<std::uint64_t> likely;
  Reason reason = Reason::unrecorded;

  [[nodiscard]] bool is_exact() const { return most == least; }
  /// Whether `least` is a real figure that the true one can exceed.
  [[nodiscard]] bool is_lower_bound() const { return !is_exact() && reason < Reason::rounded; }
  bool operator==(const Bound&) const = default;
};

Bound exactly(std::uint64_t value);
/// Puts its arguments in order: the most is never under the least, and the guess lies between them.
/// A bound of one value has no guess and no reason.
Bound between(std::uint64_t least, std::optional<std::uint64_t> most, Reason reason,
              std::optional<std::uint64_t> likely = std::nullopt);

/// Each of these holds its result for any two values that `left` and `right` hold.
Bound sum_of(const Bound& left, const Bound& right);
Bound larger_of(const Bound& left, const Bound& right);
Bound smaller_of(const Bound& left, const Bound& right);
/// What the values of `part` leave of `whole`. It turns a minimum into a limit.
Bound rest_of(std::uint64_t whole, const Bound& part);

enum class Outcome : std::uint8_t { within, open, likely_over, over };

/// The one comparison of a figure with a limit. Only `within` is a pass.
Outcome outcome_of(const Bound& figure, std::uint64_t limit);

} // namespace ptxres
