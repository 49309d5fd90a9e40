#pragma once

#include "ptxres/logs/log.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// What people copy from a terminal or a post.
namespace ptxres {

struct PastedPtx {
  std::string text;
  /// How many lines of the paste come before it.
  std::uint32_t lines_before = 0;
  /// Those that cuobjdump printed for it.
  std::string ptxas_options;
};

/// Whether any line starts a PTX module.
bool has_ptx_header(std::string_view text);
/// Whether this line starts a kernel in PTX.
bool has_ptx_kernel(std::string_view line);
/// The modules among other text, without a post's quoting and HTML escapes.
std::vector<PastedPtx> ptx_in(std::string_view text);

bool has_resource_usage(std::string_view text);
bool is_from_cuobjdump(std::string_view text);
/// The kernels that `cuobjdump -res-usage` lists. `name` is the text's, for omissions.
Log read_resource_usage(std::string_view text, const std::string& name);

} // namespace ptxres
