#pragma once

#include "ptxres/model/finding.h"
#include "ptxres/model/measurement.h"
#include "ptxres/model/omission.h"
#include "ptxres/support/platform/file.h"

#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// What a log of ptxas or nvlink says.
struct Log {
  /// Those whose name and registers it gives, in order.
  std::vector<MeasuredKernel> kernels;
  /// Device functions that were compiled on their own, so that the log does not say who calls them.
  std::vector<Callee> loose_functions;
  /// Repeats are grouped. Those with no place of their own point at their line of the log.
  std::vector<Finding> findings;
  /// The lines with figures that are left out, in whole or in part.
  std::vector<Omission> omissions;
  /// Lines of figures that follow no kernel's first line. An omission stands for them.
  std::vector<MeasuredKernel> nameless;
  /// The kernels that warnings of spills name, with those figures alone.
  std::vector<MeasuredKernel> spilling;
  /// Whether any line came from the toolchain at all.
  bool recognised = false;
  /// Whether it also has PTX or cuobjdump's figures, which `read_log` passes over.
  bool has_paste = false;
  /// The errors of CUDA's runtime that it quotes, each with its cause.
  std::vector<Finding> run_time_errors;
};

inline constexpr std::string_view unnamed_kernel = "unnamed";

/// `name` is the log's, for findings. Lines that mean nothing here are skipped.
Log read_log(std::string_view bytes, const std::string& name);
/// The same, holding one line at a time.
Log read_log(InputFile& file, const std::string& name);

/// Where a log has no whole kernel, as when one line is pasted, makes kernels of its nameless
/// figures or its warnings of spills.
Log with_fragments_as_kernels(Log log);

} // namespace ptxres
