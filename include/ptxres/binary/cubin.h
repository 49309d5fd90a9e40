#pragma once

#include "ptxres/binary/attributes.h"
#include "ptxres/model/measurement.h"
#include "ptxres/support/byte_view.h"

#include <map>
#include <string>
#include <vector>

namespace ptxres {

struct Cubin {
  Arch arch;
  Toolchain toolchain;
  bool relocatable = false;
  /// In the order of their code.
  std::vector<MeasuredKernel> kernels;
  /// The spills in each kernel's code section, for the kernels that have any.
  std::map<std::string, std::vector<SpillSite>, std::less<>> spill_sites;
};

/// Reads every figure that a cubin records. Throws, naming the offset, on damage.
Cubin read_cubin(ByteView file);

} // namespace ptxres
