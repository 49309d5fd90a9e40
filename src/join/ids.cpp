#include "ptxres/join/steps.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace ptxres {
namespace {

/// 64-bit FNV-1a. Ids are stored, so this must never change.
std::uint64_t name_hash(std::string_view name) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : name) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  }
  return hash;
}

/// `a` for `src/a.cu`, `a.cu.o`, `a.compute_80.ptx` and `liba.a(a.cu.o)`.
std::string unit_stem(std::span<const ModuleInfo> modules, const Kernel& kernel) {
  const std::string& member = modules[kernel.module].origin.member;
  return std::string(before(file_name(member.empty() ? kernel.path : member), "."));
}

/// A row that has no id yet.
struct Fresh {
  Kernel* kernel;
  Arch arch;
  std::uint64_t hash = 0;
};

std::tuple<std::uint64_t, unsigned, char> key_of(const Fresh& row) {
  return {row.hash, row.arch.number, row.arch.suffix};
}

/// `namesakes` have one hash and one architecture.
void tell_apart(std::span<const Fresh> namesakes, std::span<const ModuleInfo> modules) {
  const auto external =
      std::ranges::count_if(namesakes, [](const Fresh& row) { return !row.kernel->internal; });
  std::map<std::string, std::uint64_t> uses;
  for (const Fresh& row : namesakes) {
    if (Kernel& kernel = *row.kernel; kernel.internal || external > 1) {
      kernel.id.unit = unit_stem(modules, kernel);
      kernel.id.ordinal = ++uses[*kernel.id.unit];
    }
  }
}

} // namespace

Report with_ids(Report report, unsigned jobs) {
  std::vector<Fresh> fresh;
  for (Kernel& kernel : report.kernels) {
    if (kernel.id.hash.empty()) {
      fresh.push_back({&kernel, kernel.arch.value_or(Arch{})});
    }
  }
  constexpr std::size_t batch = 1024;
  parallel_for(divide_up(fresh.size(), batch), jobs, [&](std::size_t turn) {
    for (std::size_t i = turn * batch; i < std::min(fresh.size(), (turn + 1) * batch); ++i) {
      fresh[i].hash = name_hash(stable_name(fresh[i].kernel->name));
      fresh[i].kernel->id.hash = formatted("{:016x}", fresh[i].hash);
    }
  });
  std::ranges::stable_sort(fresh, {}, key_of);
  for (auto first = fresh.begin(); first != fresh.end();) {
    const auto last = std::find_if(
        first, fresh.end(), [&](const Fresh& next) { return key_of(next) != key_of(*first); });
    tell_apart({first, last}, report.modules);
    first = last;
  }
  return report;
}

} // namespace ptxres
