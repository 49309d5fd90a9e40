#pragma once

#include "ptxres/binary/fatbin.h"

namespace ptxres {

/// The fatbins, bare cubins and strings of PTX among any `bytes`, which are a part of `file`. Bytes
/// that only start like one of those are passed over.
DeviceCode search_device_code(ByteView bytes, const Buffer& file);

} // namespace ptxres
