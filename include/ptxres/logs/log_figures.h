#pragma once

#include "ptxres/model/measurement.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace ptxres {

/// The fields of a statistics line, such as "Used 9 registers, 24+16 bytes smem, 8 bytes cmem[1]".
struct LogFigures {
  std::optional<std::uint64_t> registers;
  std::optional<std::uint64_t> barriers;
  std::optional<std::uint64_t> smem;
  /// The B of `A+B bytes smem`.
  std::optional<std::uint64_t> smem_second;
  std::optional<std::uint64_t> lmem;
  std::optional<std::uint64_t> gmem;
  std::optional<std::uint64_t> stack;
  std::optional<std::uint64_t> frame;
  std::optional<std::uint64_t> spill_stores;
  std::optional<std::uint64_t> spill_loads;
  std::map<unsigned, std::uint64_t> banks;
  /// Whether the line breaks off, or other text breaks into it, before the place of `smem`. A
  /// missing figure then cannot be taken for zero.
  bool cut_short = false;
};

/// Unknown fields are skipped. `ended` is whether the line has its line break.
LogFigures parse_figures(std::string_view text, bool ended = true);

/// Works out a kernel's metrics from its `Used` line, its frame line and its module's line, of
/// which the last two may be empty.
Measurement measure(Source source, std::optional<Arch> arch, const LogFigures& used,
                    const LogFigures& frame, const LogFigures& module);

/// Whether `A+16 bytes smem` could mean either A or A + 16. `shared_bytes` then holds the larger.
bool has_ambiguous_smem(const MeasuredKernel& kernel);

/// The measurement with what follows from an architecture that its log did not name.
Measurement assuming_arch(Measurement measured, Arch arch);

} // namespace ptxres
