#pragma once

#include <map>
#include <optional>
#include <string>

/// An autotuner compiles one kernel with several settings, times each, and keeps them all.
namespace ptxres {

/// Each value is a whole number, `true`, `false` or any other text.
using Settings = std::map<std::string, std::string, std::less<>>;

struct Variant {
  Settings settings;
  /// Nothing if no file says which candidate won.
  std::optional<bool> chosen;
};

/// What an autotuner wrote down about one candidate.
struct TunerResult {
  /// Inductor names the candidate's folder in the cache. Triton names only the kernel.
  std::string folder;
  std::string kernel;
  Settings settings;
  bool won = false;
};

} // namespace ptxres
