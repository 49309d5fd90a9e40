#pragma once

#include "ptxres/target/arch.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// What a glob can pick a kernel by: its mangled, demangled, qualified and bare names, the last two
/// with and without template arguments.
using KernelNames = std::array<std::string, 6>;
KernelNames names_of(std::string_view name, std::string_view demangled);
bool matches_kernel(std::string_view glob, const KernelNames& names);

/// `--arch` and `--kernel`. An empty list selects everything.
struct Selection {
  std::vector<Arch> archs;
  std::vector<std::string> kernel_globs;
};

/// Code of an unknown architecture is always selected.
bool selects_arch(const Selection& selection, std::optional<Arch> arch);
bool selects_kernel(const Selection& selection, std::string_view name);

} // namespace ptxres
