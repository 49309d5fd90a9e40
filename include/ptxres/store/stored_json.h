#pragma once

#include "ptxres/model/stored.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/io/json_writer.h"

#include <span>

/// A kernel's stored code in saved reports and baselines, written and read side by side.
namespace ptxres {

/// A baseline leaves the drivers out, or each new toolkit would change every row.
enum class Drivers : std::uint8_t { saved, left_out };

/// The member `stored`, if any code is known.
void write_stored(JsonWriter& json, const StoredCode& stored, Drivers drivers);
/// The member `kernels_without_rows`, if there are any.
void write_rowless(JsonWriter& json, std::span<const ListedKernel> kernels, Drivers drivers);

/// `node` is the member `stored`, which may be absent.
StoredCode read_stored(const JsonNode& node);
ListedKernel read_rowless(const JsonNode& node);

} // namespace ptxres
