#pragma once

#include "ptxres/target/arch.h"

#include <string>
#include <string_view>

/// Which driver loads which code. A driver is named by the newest CUDA release that it supports.
namespace ptxres {

/// `535`, `535.104.05` or `12.2`, as a user typed it. Throws with the accepted forms.
Version require_driver(std::string_view text);
/// "CUDA 12.4 (driver 550)".
std::string describe_driver(Version cuda);

/// The oldest driver that compiles PTX of this ISA version.
Version driver_for_ptx(Version isa);
/// The oldest that loads a cubin from this release of the toolkit.
Version driver_for_cubin(Version toolkit);
/// The oldest that inflates a fatbin's entry from zstd.
inline constexpr Version driver_for_zstd{12, 4};

} // namespace ptxres
