#pragma once

#include "ptxres/binary/fatbin.h"

namespace ptxres {

/// The fatbins, bare cubins and strings of PTX among any `bytes`, which are a part of `file`. Bytes
/// that only start like one of those are passed over.
DeviceCode search_device_code(ByteView bytes, const Buffer& file);

/// The cubin that starts `bytes`, even if it is damaged, and any device code that follows it.
DeviceCode read_cubins(ByteView bytes, const Buffer& file);

} // namespace ptxres
