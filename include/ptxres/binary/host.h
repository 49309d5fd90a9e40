#pragma once

#include "ptxres/binary/fatbin.h"

namespace ptxres {

/// The device code of an ELF object, library or executable, which is a part of `file`.
DeviceCode read_host_elf(ByteView bytes, const Buffer& file);

} // namespace ptxres
