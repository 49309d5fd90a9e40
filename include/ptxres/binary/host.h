#pragma once

#include "ptxres/binary/fatbin.h"

namespace ptxres {

/// The device code of an object, a library or a program, in ELF, PE or COFF, which is a part of
/// `file`. What nvcc's own sections hold comes first, and then what a search of the rest finds.
DeviceCode read_host_file(ByteView bytes, const Buffer& file);

} // namespace ptxres
