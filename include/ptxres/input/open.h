#pragma once

#include "ptxres/input/unit.h"

#include <span>
#include <string>
#include <vector>

namespace ptxres {

struct OpenOptions {
  /// PTX and CUDA source give a unit for each.
  std::vector<Arch> archs;
  /// For `.cu` files and compile databases.
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> source_globs;
};

struct Inventory {
  std::vector<Unit> units;
  /// The files that were read on the way, beside those that the units name.
  std::vector<std::string> files;
  /// What the containers among the units are to be opened with.
  OpenOptions options;
  /// Whether something was left out because another input had it.
  bool has_repeats = false;
};

/// Tells what each path holds and divides it into units, in order. It starts no program, and an
/// input that cannot be opened becomes a finding in its place.
Inventory open_inputs(std::span<const std::string> paths, const OpenOptions& options);

} // namespace ptxres
