#include "ptxres/target/gpu.h"

#include "ptxres/support/text.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace ptxres {
namespace {

struct Generation {
  unsigned number;
  /// `NAME:SMS:GIB` for each GPU, in lower case and with no space or hyphen. A name can be a glob,
  /// and then has no figures. The best known comes first. A Jetson has no memory of its own.
  std::string_view gpus;
};

// clang-format off
constexpr auto generations = std::to_array<Generation>({
  { 35, "k20:13:5 k20c:13:5 k20m:13:5 k20x:14:6 k40:15:12 k40c:15:12 k40m:15:12"},
  { 37, "k80:13:12"},
  { 50, "m10:5:8 gtx750:4:2 gtx750ti:5:4"},
  { 52, "m40:24:24 m60:16:8 gtx950:6:2 gtx960:8:4 gtx970:13:4 gtx980:16:4 gtx980ti:22:6 gtxtitanx:24:12 "
        "gtx9?0 gtx9?0ti"},
  { 53, "nano:1 tx1:2"},
  { 60, "p100:56:16 quadrogp100:56:16"},
  { 61, "p4:20:8 p40:30:24 gtx1050 gtx1050ti:6:4 gtx1060 gtx1070:15:8 gtx1070ti:19:8 gtx1080:20:8 "
        "gtx1080ti:28:11 titanxp:30:12 titanxpascal:28:12 gtx10?0 gtx10?0ti gt1030:3:2 quadrop?000"},
  { 62, "tx2:2 tx2nx:2"},
  { 70, "v100:80:32 v100s:80:32 titanv:80:12 quadrogv100:80:32"},
  { 72, "xavier agxxavier:8 xaviernx:6"},
  { 75, "t4:40:16 t4g:40:16 t400 t600 t1000 quadrot?000 titanrtx:72:24 gtx1650:14:4 gtx1650super:20:4 gtx1660:22:6 "
        "gtx1660super:22:6 gtx1660ti:24:6 gtx16?0 gtx16?0ti rtx2060:30:6 rtx206012gb:34:12 rtx2060super:34:8 rtx2070:36:8 "
        "rtx2070super:40:8 rtx2080:46:8 rtx2080super:48:8 rtx2080ti:68:11 quadrortx4000:36:8 "
        "quadrortx5000:48:16 quadrortx6000:72:24 quadrortx8000:72:48"},
  { 80, "a100:108:80 a800:108:80 a30:56:24"},
  { 86, "a10:72:24 a2:10:16 a10g:80:24 a16:10:16 a40:84:48 rtx2050:16:4 rtx3050 rtx3060:28:12 rtx3060ti:38:8 "
        "rtx3070:46:8 rtx3070ti:48:8 rtx3080:68:10 rtx308012gb:70:12 rtx3080ti:80:12 rtx3090:82:24 rtx3090ti:84:24 rtx30?0 "
        "rtx30?0ti rtxa2000:26:12 rtxa4000:48:16 rtxa4500:56:20 rtxa5000:64:24 rtxa5500:80:24 rtxa6000:84:48 "
        "rtxa?00 rtxa??00 a2000:26:12 a4000:48:16 a4500:56:20 a5000:64:24 a5500:80:24 a6000:84:48 a?000"},
  { 87, "orin agxorin agxorin32gb:14 agxorin64gb:16 orinnx:8 orinnano orinnano4gb:4 orinnano8gb:8 "
        "orinnanosuper:8"},
  { 89, "l4:58:24 l2 l20:92:48 l40:142:48 l40s:142:48 rtx4060:24:8 rtx4060ti:34:16 rtx4070:46:12 "
        "rtx4070super:56:12 rtx4070ti:60:12 rtx4070tisuper:66:16 rtx4080:76:16 rtx4080super:80:16 "
        "rtx4090:128:24 rtx4090d:114:24 rtx40?0 rtx40?0ti rtx40?0super rtx2000ada:22:16 rtx4000ada:48:20 "
        "rtx4000sffada:48:20 rtx4500ada:60:24 rtx5000ada:100:32 rtx5880ada:110:48 rtx6000ada:142:48 "
        "rtx?00ada rtx??00ada"},
  { 90, "h100:132:80 h20:78:141 h100sxm:132:80 h100pcie:114:80 h100nvl:132:94 h200:132:141 h800:132:80 "
        "h800pcie:114:80 gh200:132:144 gh200120gb:132:96 gh200480gb:132:96"},
  {100, "b200:148:192 b100 gb200:152:186"},
  {103, "b300:148:269 gb300:152:278"},
  {110, "thor agxthor:20"},
  {120, "rtx5090:170:32 rtx5050:20:8 rtx5060:30:8 rtx5060ti:36:16 rtx5070:48:12 rtx5070ti:70:16 rtx5080:84:16 "
        "rtx5090d:170:32 rtx50?0 rtx50?0ti rtxpro6000:188:96 rtxpro?00 rtxpro??00"},
  {121, "gb10:48 spark:48"},
});
// clang-format on

std::optional<Gpu> gpu_named(std::string_view name) {
  constexpr unsigned gibibyte_bits = 30;
  // `rtx4000` is a workstation card of several generations, and no GeForce 40.
  for (const Generation& generation :
       matches_glob("rtx?000", name) ? std::span<const Generation>() : generations) {
    for (const std::string_view entry : split(generation.gpus, ' ')) {
      if (matches_glob(before(entry, ":"), name)) {
        const std::string_view figures = after(entry, ":");
        const std::optional<std::uint64_t> memory = parse_number(after(figures, ":"));
        return Gpu{{},
                   {generation.number},
                   parse_number(before(figures, ":")),
                   memory ? std::optional(*memory << gibibyte_bits) : std::nullopt};
      }
    }
  }
  return std::nullopt;
}

/// The GPU as the words after its name describe it; nothing if one of them may make it another.
std::optional<Gpu> with_details(Gpu gpu, std::span<const std::string_view> words) {
  constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30U;
  for (const std::string_view word : words) {
    const std::optional<std::uint64_t> size = word.ends_with("gb") || word.ends_with("g")
                                                  ? parse_number(before(word, "g"))
                                                  : std::nullopt;
    if (is_listed(word, "laptop mobile mig")) {
      return Gpu{.arch = gpu.arch};
    }
    if (size && gpu.memory_bytes) {
      gpu.memory_bytes = std::min(*size, *gpu.memory_bytes / gibibyte) * gibibyte;
    } else if (!size && !starts_with_any(word, {"sxm", "hbm"}) &&
               !is_listed(word, "ac dgxs nvgpu v2 pcie nvl gpu generation blackwell workstation "
                                "server edition max "
                                "q with design developer kit 3e")) {
      return std::nullopt;
    }
  }
  return gpu;
}

/// A board, then its share of the memory in GiB and a letter: `A100D-80C`. It takes turns on all
/// the board's SMs, unless a number in the middle makes it a MIG slice.
std::optional<Gpu> virtual_gpu(std::span<const std::string_view> words) {
  constexpr std::uint64_t most_gibibytes = 1024;
  constexpr unsigned gibibyte_bits = 30;
  std::string_view profile = words.size() >= 2 ? words.back() : "";
  const std::optional<std::uint64_t> memory = consume_number(profile);
  if (!memory || *memory > most_gibibytes || !is_one_of(profile, {"a", "b", "c", "q"})) {
    return std::nullopt;
  }
  words = words.first(words.size() - 1);
  const bool is_slice = words.size() >= 2 && words.back().size() == 1 && is_digit(words.back()[0]);
  std::string board;
  for (const std::string_view word : words.first(words.size() - (is_slice ? 1 : 0))) {
    board += word;
  }
  // These letters tell the board's form or its memory. An H100 without any is the PCIe card.
  std::optional<Gpu> gpu = gpu_named(board == "h100" ? "h100pcie" : board);
  for (const std::string_view form : {"x", "d", "l", "c", "dx", "xm"}) {
    if (!gpu && board.ends_with(form)) {
      gpu = gpu_named(board.substr(0, board.size() - form.size()));
    }
  }
  if (gpu) {
    gpu->multiprocessors = is_slice ? std::nullopt : gpu->multiprocessors;
    gpu->memory_bytes = *memory == 0 ? std::nullopt : std::optional(*memory << gibibyte_bits);
  }
  return gpu;
}

bool is_tegra(Arch arch) {
  constexpr std::array numbers{32U, 53U, 62U, 72U, 87U, 101U, 110U};
  return std::ranges::count(numbers, arch.number) != 0;
}

} // namespace

std::optional<Gpu> find_gpu(std::string_view name) {
  std::string spaced = lower_case(name);
  std::ranges::replace_if(spaced, [](char c) { return contains("-_()", {&c, 1}); }, ' ');
  std::vector<std::string_view> words = split(spaced, ' ');
  std::erase_if(words, [](std::string_view word) {
    return is_listed(word, "nvidia geforce tesla jetson dgx grid");
  });
  std::optional<Gpu> found;
  std::string start;
  for (std::size_t count = 0; count < words.size(); ++count) {
    start += words[count];
    std::optional<Gpu> gpu = gpu_named(start);
    // The form of a card can come after its size: `H100 80GB PCIe`.
    for (const std::string_view form : std::span(words).subspan(count + 1)) {
      const std::optional<Gpu> card =
          gpu && is_listed(form, "pcie nvl") ? gpu_named(start + std::string(form)) : std::nullopt;
      gpu = card ? card : gpu;
    }
    found = gpu ? with_details(*gpu, std::span(words).subspan(count + 1)) : found;
  }
  found = found ? found : virtual_gpu(words);
  if (found) {
    found->label = trim(name);
  }
  return found;
}

std::string typical_gpu(Arch arch) {
  const auto* const row = std::ranges::find(generations, arch.number, &Generation::number);
  return row == generations.end() ? "" : upper_case(before(before(row->gpus, " "), ":"));
}

bool runs_cubin(Arch gpu, Arch cubin) {
  return cubin.number == gpu.number ||
         (cubin.suffix != 'a' && !is_tegra(gpu) && !is_tegra(cubin) &&
          cubin.number / 10 == gpu.number / 10 && cubin.number < gpu.number);
}

bool runs_ptx(Arch gpu, Arch target) { return can_assemble(target, {gpu.number, target.suffix}); }

std::vector<Gpu> well_known_gpus() {
  std::vector<Gpu> gpus;
  for (const std::string_view name :
       {"V100", "T4", "A100", "RTX 3090", "RTX 4090", "H100", "B200", "B300", "RTX 5090"}) {
    gpus.push_back(find_gpu(name).value());
  }
  return gpus;
}

std::string to_string(const GpuCode& code) {
  return code.is_ptx ? replace_all(to_string(code.arch), "sm", "compute") : to_string(code.arch);
}

const GpuCode* code_for(Arch gpu, std::span<const GpuCode> stored) {
  const auto rank = [](const GpuCode& code) {
    return std::tuple(!code.needs_link, !code.is_ptx, code.arch.number, code.arch.suffix == 'a',
                      code.arch.suffix == 'f', !code.lacks_kernel);
  };
  const GpuCode* best = nullptr;
  for (const GpuCode& code : stored) {
    if ((code.is_ptx ? runs_ptx(gpu, code.arch) : runs_cubin(gpu, code.arch)) &&
        (best == nullptr || rank(code) > rank(*best))) {
      best = &code;
    }
  }
  return best != nullptr && !best->lacks_kernel ? best : nullptr;
}

} // namespace ptxres
