#pragma once

#include "ptxres/model/variant.h"
#include "ptxres/support/io/source_text.h"

#include <string_view>
#include <vector>

namespace ptxres {

/// Inductor's `HASH.best_config`, or Triton's `KERNEL.autotune.json`.
bool names_autotuner_results(std::string_view path);

/// Throws if the file is damaged.
std::vector<TunerResult> read_tuner_results(const SourceText& source);

} // namespace ptxres
