#include "ptxres/model/launch_record.h"

#include <algorithm>

namespace ptxres {

std::optional<std::uint64_t> largest_dynamic(std::span<const LaunchRecord> records) {
  std::optional<std::uint64_t> largest;
  for (const LaunchRecord& record : records) {
    largest = std::max(largest, record.dynamic_shared_bytes);
  }
  return largest;
}

std::optional<double> total_seconds(std::span<const LaunchRecord> records) {
  std::optional<double> total;
  for (const LaunchRecord& record : records) {
    total = record.seconds ? total.value_or(0) + *record.seconds : total;
  }
  return total;
}

} // namespace ptxres
