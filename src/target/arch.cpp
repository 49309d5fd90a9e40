#include "ptxres/target/arch.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"
#include "ptxres/target/gpu.h"

#include <algorithm>
#include <array>

namespace ptxres {
namespace {

// NOLINTNEXTLINE(readability-identifier-naming): it keeps the table readable.
constexpr std::uint32_t K = 1024;

constexpr MemoryModel tesla{.params_in_shared = true, .user_const_bank = 0};
constexpr MemoryModel fermi{.param_base = 32, .user_const_bank = 2};
constexpr MemoryModel kepler{.param_base = 320};
constexpr MemoryModel volta{.param_base = 352, .aligns_in_bank = true, .large_param_base = 6784};
constexpr MemoryModel hopper{
    .param_base = 528, .aligns_in_bank = true, .module_wide_slots = true, .recorded_reserve = K};
constexpr MemoryModel blackwell{
    .param_base = 896, .texture_slot_align = 16, .module_wide_slots = true, .recorded_reserve = K};

// clang-format off
constexpr auto table = std::to_array<ArchTraits>({
//                                per SM        registers per             shared bytes
//  sm   family       memory      warps blocks  SM     block thread parts  SM     block  step reserve barriers  tensor cluster
  { 10, "Tesla",     tesla,       24,   8,      8*K,   8*K,  124,   1,     16*K,  16*K,  512, 0,      0,        0,     0},
  { 11, "Tesla",     tesla,       24,   8,      8*K,   8*K,  124,   1,     16*K,  16*K,  512, 0,      0,        0,     0},
  { 12, "Tesla",     tesla,       32,   8,      16*K,  16*K, 124,   1,     16*K,  16*K,  512, 0,      0,        0,     0},
  { 13, "Tesla",     tesla,       32,   8,      16*K,  16*K, 124,   1,     16*K,  16*K,  512, 0,      0,        0,     0},
  { 20, "Fermi",     fermi,       48,   8,      32*K,  32*K, 63,    2,     48*K,  48*K,  128, 0,      0,        0,     0},
  { 21, "Fermi",     fermi,       48,   8,      32*K,  32*K, 63,    2,     48*K,  48*K,  128, 0,      0,        0,     0},
  { 30, "Kepler",    kepler,      64,   16,     64*K,  64*K, 63,    4,     48*K,  48*K,  256, 0,      0,        0,     0},
  { 32, "Kepler",    kepler,      64,   16,     64*K,  32*K, 255,   4,     48*K,  48*K,  256, 0,      0,        0,     0},
  { 35, "Kepler",    kepler,      64,   16,     64*K,  64*K, 255,   4,     48*K,  48*K,  256, 0,      0,        0,     0},
  { 37, "Kepler",    kepler,      64,   16,     128*K, 64*K, 255,   4,     112*K, 48*K,  256, 0,      0,        0,     0},
  { 50, "Maxwell",   kepler,      64,   32,     64*K,  64*K, 255,   4,     64*K,  48*K,  256, 0,      0,        0,     0},
  { 52, "Maxwell",   kepler,      64,   32,     64*K,  64*K, 255,   4,     96*K,  48*K,  256, 0,      0,        0,     0},
  { 53, "Maxwell",   kepler,      64,   32,     64*K,  32*K, 255,   4,     64*K,  48*K,  256, 0,      0,        0,     0},
  { 60, "Pascal",    kepler,      64,   32,     64*K,  64*K, 255,   2,     64*K,  48*K,  256, 0,      0,        0,     0},
  { 61, "Pascal",    kepler,      64,   32,     64*K,  64*K, 255,   4,     96*K,  48*K,  256, 0,      0,        0,     0},
  { 62, "Pascal",    kepler,      64,   32,     64*K,  32*K, 255,   4,     64*K,  48*K,  256, 0,      0,        0,     0},
  { 70, "Volta",     volta,       64,   32,     64*K,  64*K, 255,   4,     96*K,  96*K,  256, 0,      0,        0,     0},
  { 72, "Volta",     volta,       64,   32,     64*K,  64*K, 255,   4,     96*K,  96*K,  256, 0,      0,        0,     0},
  { 75, "Turing",    volta,       32,   16,     64*K,  64*K, 255,   4,     64*K,  64*K,  256, 0,      0,        0,     0},
  { 80, "Ampere",    volta,       64,   32,     64*K,  64*K, 255,   4,     164*K, 163*K, 128, K,      0,        0,     0},
  { 86, "Ampere",    volta,       48,   16,     64*K,  64*K, 255,   4,     100*K, 99*K,  128, K,      0,        0,     0},
  { 87, "Ampere",    volta,       48,   16,     64*K,  64*K, 255,   4,     164*K, 163*K, 128, K,      0,        0,     0},
  { 88, "Ampere",    volta,       48,   16,     64*K,  64*K, 255,   4,     100*K, 99*K,  128, K,      0,        0,     0},
  { 89, "Ada",       volta,       48,   24,     64*K,  64*K, 255,   4,     100*K, 99*K,  128, K,      0,        0,     0},
  { 90, "Hopper",    hopper,      64,   32,     64*K,  64*K, 255,   4,     228*K, 227*K, 128, K,      64,       0,     8},
  {100, "Blackwell", blackwell,   64,   32,     64*K,  64*K, 255,   4,     228*K, 227*K, 128, K,      64,       512,   0},
  {101, "Blackwell", blackwell,   48,   24,     64*K,  64*K, 255,   4,     228*K, 227*K, 128, K,      24,       512,   0},
  {103, "Blackwell", blackwell,   64,   32,     64*K,  64*K, 255,   4,     228*K, 227*K, 128, K,      32,       512,   0},
  {107, "Rubin",     blackwell,   32,   16,     64*K,  64*K, 255,   4,     228*K, 227*K, 128, K,      16,       576,   0, 328*K},
  {110, "Blackwell", blackwell,   48,   24,     64*K,  64*K, 255,   4,     228*K, 227*K, 128, K,      24,       512,   0},
  {120, "Blackwell", blackwell,   48,   24,     64*K,  64*K, 255,   4,     100*K, 99*K,  128, K,      24,       0,     0},
  {121, "Blackwell", blackwell,   48,   24,     64*K,  64*K, 255,   4,     100*K, 99*K,  128, K,      24,       0,     0},
});
// clang-format on

} // namespace

std::optional<Arch> parse_arch(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  if (consume(rest, "sm") || consume(rest, "compute")) {
    consume(rest, "_");
  }
  std::optional<std::uint64_t> number = consume_number(rest);
  if (!number) {
    const std::optional<Gpu> gpu = find_gpu(text);
    return gpu ? std::optional(gpu->arch) : std::nullopt;
  }
  constexpr std::uint64_t largest = 9999;
  if (*number <= largest && rest.size() >= 2 && rest[0] == '.' && is_digit(rest[1])) {
    number = (*number * 10) + static_cast<std::uint64_t>(rest[1] - '0');
    rest.remove_prefix(2);
  }
  if (*number < table.front().number || *number > largest || !is_one_of(rest, {"", "a", "f"})) {
    return std::nullopt;
  }
  return Arch{static_cast<unsigned>(*number), rest.empty() ? '\0' : rest.front()};
}

Arch require_arch(std::string_view text) {
  const std::optional<Arch> arch = parse_arch(text);
  // An unknown number may be a future chip, but not one from before Blackwell or a card's name.
  constexpr unsigned first_open_number = 100;
  constexpr unsigned last_open_number = 999;
  constexpr unsigned first_with_suffix = 90;
  if (!arch || (arch->suffix != 0 && arch->number < first_with_suffix) ||
      (!is_known(*arch) && (arch->number < first_open_number || arch->number > last_open_number))) {
    throw Error(formatted("unknown architecture '{}'; write it as sm_80, 8.0, sm_90a, or a GPU "
                          "such as t4, a100, rtx4090 or h100",
                          text));
  }
  return *arch;
}

std::string to_string(Arch arch) {
  std::string text = "sm_" + std::to_string(arch.number);
  return arch.suffix == 0 ? text : text + arch.suffix;
}

bool selects(Arch wanted, Arch code) {
  return wanted.number == code.number && (wanted.suffix == 0 || wanted.suffix == code.suffix);
}

bool can_assemble(Arch target, Arch arch) {
  // CUDA 13 gave the same chip a new number.
  target.number = target.number == 101 && arch.number == 110 ? arch.number : target.number;
  if (target.suffix == 'a') {
    return target == arch;
  }
  const bool same_family = target.number / 10 == arch.number / 10;
  return target.number <= arch.number && (target.suffix != 'f' || same_family);
}

std::span<const ArchTraits> arch_table() { return table; }

const ArchTraits& traits_of(Arch arch) {
  const auto* const newer = std::ranges::upper_bound(table, arch.number, {}, &ArchTraits::number);
  return newer == table.begin() ? *newer : *(newer - 1);
}

bool is_known(Arch arch) { return traits_of(arch).number == arch.number; }

std::optional<Version> parse_version(std::string_view text) {
  constexpr std::uint64_t largest = 9999;
  const std::optional<std::uint64_t> major = consume_number(text);
  const std::optional<std::uint64_t> minor =
      consume(text, ".") ? consume_number(text) : std::nullopt;
  if (!major || !minor || *major > largest || *minor > largest) {
    return std::nullopt;
  }
  return Version{static_cast<unsigned>(*major), static_cast<unsigned>(*minor)};
}

std::string to_string(Version version) { return formatted("{}.{}", version.major, version.minor); }

std::uint32_t static_shared_limit(Arch arch, std::optional<Version> release) {
  const ArchTraits& traits = traits_of(arch);
  // These releases check against a whole SM's shared memory, and not always the right SM's.
  if (release && *release >= Version{12, 4} && *release < Version{12, 8} && arch.number >= 50) {
    if (arch.number == 72) {
      return 64 * K;
    }
    return arch.number >= 87 ? 164 * K : traits.shared_per_sm;
  }
  if (arch.suffix == 'a' && (!release || release->major >= 13)) {
    return traits.shared_per_block;
  }
  return std::min(traits.shared_per_block, default_shared_limit);
}

std::uint32_t param_limit(Arch arch, Arch target, std::optional<Version> isa) {
  constexpr std::uint32_t sm1x_limit = 256;
  constexpr std::uint32_t large_limit = 32764;
  if (traits_of(arch).memory.params_in_shared) {
    return sm1x_limit;
  }
  return std::min(arch.number, target.number) >= 70 && (!isa || *isa >= Version{8, 1})
             ? large_limit
             : small_param_limit;
}

bool is_system_call(std::string_view name) {
  return is_one_of(name, {"vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"});
}

Arch oldest_arch(Version release) {
  constexpr std::array<std::pair<unsigned, unsigned>, 5> oldest_since{
      {{13, 75}, {12, 50}, {11, 35}, {9, 30}, {7, 20}}};
  for (const auto& [major, number] : oldest_since) {
    if (release.major >= major) {
      return {number};
    }
  }
  return {table.front().number};
}

} // namespace ptxres
