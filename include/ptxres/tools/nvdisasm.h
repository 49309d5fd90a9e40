#pragma once

#include "ptxres/model/disassembly.h"
#include "ptxres/tools/locate.h"

#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// The instructions of each code section, by its function's name.
using Listing = std::map<std::string, std::vector<SassInstruction>, std::less<>>;

/// Reads nvdisasm's text, with whichever of source lines and live registers it holds.
Listing read_listing(std::string_view text);

struct Disassembled {
  Listing listing;
  /// nvdisasm cannot count them in a cubin where any kernel has 255, among others.
  std::string why_no_live_registers;
};

/// Runs nvdisasm twice, since it cannot print lines and live registers together. `ptx_name`, if
/// not empty, asks for lines of that PTX instead of the CUDA source. Throws if it gives no code.
Disassembled disassemble(const Tool& nvdisasm, std::string_view cubin, const std::string& ptx_name,
                         std::chrono::duration<double> time_limit);

} // namespace ptxres
