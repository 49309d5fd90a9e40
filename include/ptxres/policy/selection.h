#pragma once

#include "ptxres/model/module_info.h"
#include "ptxres/target/arch.h"
#include "ptxres/target/gpu.h"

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

/// Whether a `--source` glob matches the end of a file's path, or its member's name, from any
/// separator on. The `root` that the user named counts only for a glob that names folders.
bool matches_source(std::string_view glob, const Origin& origin, std::string_view root = {});

/// `--arch`, `--kernel` and `--source`. An empty list selects everything.
struct Selection {
  /// Those of `filters` and `gpus` together, in the order given. PTX is accounted for each.
  std::vector<Arch> archs;
  /// Architectures that were given by number, which select only their own code.
  std::vector<Arch> filters;
  /// GPUs that were given by name, which select the code that they would run.
  std::vector<Gpu> gpus;
  std::vector<std::string> kernel_globs;
  std::vector<std::string> source_globs;
  /// `--driver`: the oldest that those GPUs may have.
  std::optional<Version> driver;
};

/// Whether the code is selected without any GPU.
bool filters_in(const Selection& selection, Arch code);
/// Or a GPU can run it, though it may prefer other code. An unknown architecture is always
/// selected.
bool selects_arch(const Selection& selection, std::optional<Arch> arch);
bool selects_kernel(const Selection& selection, std::string_view name);

} // namespace ptxres
