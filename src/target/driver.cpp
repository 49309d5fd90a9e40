#include "ptxres/target/driver.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <array>
#include <limits>

namespace ptxres {
namespace {

using DriverNumber = std::array<std::uint64_t, 3>;

struct CudaRelease {
  Version isa;
  Version cuda;
  /// On Linux. The numbers of Windows run higher within a branch.
  DriverNumber first_driver;
};

constexpr auto cuda_releases = std::to_array<CudaRelease>({
    {{6, 0}, {9, 0}, {384, 81}},     {{6, 1}, {9, 1}, {390, 46}},
    {{6, 2}, {9, 2}, {396, 26}},     {{6, 3}, {10, 0}, {410, 48}},
    {{6, 4}, {10, 1}, {418, 39}},    {{6, 5}, {10, 2}, {440, 33}},
    {{7, 0}, {11, 0}, {450, 36, 6}}, {{7, 1}, {11, 1}, {455, 23}},
    {{7, 2}, {11, 2}, {460, 27, 3}}, {{7, 3}, {11, 3}, {465, 19, 1}},
    {{7, 4}, {11, 4}, {470, 42, 1}}, {{7, 5}, {11, 5}, {495, 29, 5}},
    {{7, 6}, {11, 6}, {510, 39, 1}}, {{7, 7}, {11, 7}, {515, 43, 4}},
    {{7, 8}, {11, 8}, {520, 61, 5}}, {{8, 0}, {12, 0}, {525, 60, 13}},
    {{8, 1}, {12, 1}, {530, 30, 2}}, {{8, 2}, {12, 2}, {535, 54, 3}},
    {{8, 3}, {12, 3}, {545, 23, 6}}, {{8, 4}, {12, 4}, {550, 54, 14}},
    {{8, 5}, {12, 5}, {555, 42, 2}}, {{8, 5}, {12, 6}, {560, 28, 3}},
    {{8, 6}, {12, 7}, {565}},        {{8, 7}, {12, 8}, {570, 26}},
    {{8, 8}, {12, 9}, {575, 51, 3}}, {{9, 0}, {13, 0}, {580, 65, 6}},
    {{9, 1}, {13, 1}, {590, 44, 1}}, {{9, 2}, {13, 2}, {595, 45, 4}},
});

} // namespace

Version require_driver(std::string_view text) {
  constexpr std::uint64_t any = std::numeric_limits<std::uint64_t>::max();
  constexpr std::uint64_t newest_cuda = 30;
  constexpr std::uint64_t newest_branch = 1999;
  // A part that is left out stands for the newest, so a bare branch reaches its CUDA release.
  DriverNumber number{any, any, any};
  const std::vector<std::string_view> parts = split(trim(text), '.');
  bool is_number = !parts.empty() && parts.size() <= number.size();
  for (std::size_t i = 0; is_number && i < parts.size(); ++i) {
    number.at(i) = parse_number(parts[i]).value_or(any);
    is_number = number.at(i) != any;
  }
  if (const std::optional<Version> cuda = parse_version(trim(text));
      is_number && cuda && cuda->major <= newest_cuda && *cuda >= cuda_releases.front().cuda) {
    return *cuda;
  }
  const auto* const newer =
      std::ranges::upper_bound(cuda_releases, number, {}, &CudaRelease::first_driver);
  if (!is_number || newer == cuda_releases.begin() || number.front() > newest_branch) {
    throw Error(formatted("unknown driver '{}'; write it as 535, 535.104.05 or its CUDA version, "
                          "12.2; the oldest is 384, or 9.0",
                          text));
  }
  return (newer - 1)->cuda;
}

std::string describe_driver(Version cuda) {
  const auto* const row = std::ranges::find(cuda_releases, cuda, &CudaRelease::cuda);
  return row == cuda_releases.end()
             ? "CUDA " + to_string(cuda)
             : formatted("CUDA {} (driver {})", to_string(cuda), row->first_driver.front());
}

Version driver_for_ptx(Version isa) {
  const auto* const row = std::ranges::lower_bound(cuda_releases, isa, {}, &CudaRelease::isa);
  // Past the table, each release is taken to bring one ISA version, as most have.
  const CudaRelease& last = cuda_releases.back();
  return row != cuda_releases.end()
             ? row->cuda
             : Version{isa.major + last.cuda.major - last.isa.major, isa.minor};
}

Version driver_for_cubin(Version toolkit) {
  constexpr unsigned first_with_minor_compatibility = 11;
  return toolkit.major >= first_with_minor_compatibility ? Version{toolkit.major, 0} : toolkit;
}

} // namespace ptxres
