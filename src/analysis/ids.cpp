#include "ptxres/analysis/ids.h"

#include "ptxres/support/demangle.h"
#include "ptxres/support/file.h"
#include "ptxres/support/format.h"
#include "ptxres/support/text.h"

#include <string>
#include <unordered_map>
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
std::string_view unit_stem(const Report& report, const Kernel& kernel) {
  const std::string& member = report.modules[kernel.module].member;
  return before(file_name(member.empty() || member.starts_with("fatbin ") ? kernel.path : member),
                ".");
}

} // namespace

void assign_ids(Report& report) {
  std::unordered_map<std::string, std::size_t> uses;
  const auto count = [&](const Kernel& kernel) {
    return ++uses[arch_label(kernel.arch) + kernel.id];
  };
  std::vector<Kernel*> fresh;
  for (Kernel& kernel : report.kernels) {
    if (kernel.id.empty()) {
      kernel.id = formatted("{:016x}", name_hash(stable_name(kernel.name)));
      kernel.id += kernel.internal ? '@' + std::string(unit_stem(report, kernel)) : "";
      fresh.push_back(&kernel);
      count(kernel);
    }
  }
  for (Kernel* kernel : fresh) {
    if (!kernel->internal && uses.at(arch_label(kernel->arch) + kernel->id) > 1) {
      kernel->id += '@' + std::string(unit_stem(report, *kernel));
    }
  }
  uses.clear();
  for (Kernel* kernel : fresh) {
    if (const std::size_t ordinal = count(*kernel); ordinal > 1) {
      kernel->id += formatted("#{}", ordinal);
    }
  }
}

} // namespace ptxres
