#include "ptxres/flow/banks.h"

#include <algorithm>
#include <map>

namespace ptxres::flow {
namespace {

constexpr std::uint64_t banks = 32;
constexpr std::uint64_t word_bytes = 4;

/// The distinct words in the busiest bank, for the lanes of one phase.
std::uint64_t wavefronts_of(const Lanes& addresses, Mask lanes) {
  // Accesses are aligned, so two that share any word or bank share their first.
  std::array<std::uint64_t, warp_size> words{};
  std::size_t count = 0;
  for_each_lane(lanes, [&](unsigned lane) { words.at(count++) = addresses[lane] / word_bytes; });
  const std::span<std::uint64_t> used = std::span(words).first(count);
  std::ranges::sort(used);
  std::array<std::uint64_t, banks> load{};
  for (std::size_t i = 0; i < count; ++i) {
    load.at(used[i] % banks) += i == 0 || used[i] != used[i - 1] ? 1U : 0U;
  }
  return std::ranges::max(load);
}

bool pairs_agree(const Lanes& addresses, Mask lanes, unsigned distance) {
  bool agree = true;
  for_each_lane(lanes, [&](unsigned lane) {
    agree &=
        ((lanes >> (lane ^ distance)) & 1U) == 0 || addresses[lane] == addresses[lane ^ distance];
  });
  return agree;
}

std::optional<std::int64_t> stride_of(const Lanes& addresses, Mask lanes) {
  const Mask pairs = lanes & (lanes >> 1U);
  std::map<std::int64_t, int> counts;
  for_each_lane(pairs, [&](unsigned lane) {
    ++counts[static_cast<std::int32_t>(addresses[lane + 1] - addresses[lane])];
  });
  const auto usual = std::ranges::find_if(counts, [&](const auto& entry) {
    return entry.first != 0 && entry.second * 2 > std::popcount(pairs);
  });
  return usual != counts.end() ? std::optional(usual->first) : std::nullopt;
}

} // namespace

std::optional<Service> service_of(const Effect& access) {
  const Pattern pattern = access.step->access.pattern;
  const std::uint64_t bytes = access.second.number;
  if (pattern == Pattern::other || pattern == Pattern::copy ||
      (access.lanes & ~access.first.known) != 0 || bytes > 16) {
    return std::nullopt;
  }
  Lanes addresses{};
  for_each_lane(access.lanes, [&](unsigned lane) {
    addresses[lane] =
        static_cast<std::uint32_t>(access.pool->at(access.first, lane) +
                                   static_cast<std::uint64_t>(access.step->access.displacement));
  });
  // A phase moves 128 bytes. A load's is twice as wide where pairs of lanes want the same data.
  std::uint64_t width = banks * word_bytes / std::max(bytes, word_bytes);
  if (pattern == Pattern::load && width < warp_size &&
      (pairs_agree(addresses, access.lanes, 1) || pairs_agree(addresses, access.lanes, 2))) {
    width *= 2;
  }
  Service service;
  for (std::uint64_t first = 0; first < warp_size; first += width) {
    const Mask phase = access.lanes & static_cast<Mask>(((std::uint64_t{1} << width) - 1) << first);
    service.wavefronts += wavefronts_of(addresses, phase);
    service.fewest += phase != 0 ? 1 : 0;
  }
  service.stride =
      service.wavefronts > service.fewest ? stride_of(addresses, access.lanes) : std::nullopt;
  return service;
}

} // namespace ptxres::flow
