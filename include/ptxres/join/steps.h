#pragma once

#include "ptxres/join/join.h"

#include <vector>

/// The steps of `join_evidence`, in its order.
namespace ptxres {

/// Gives PTX the measurements of the cubin beside it, if that has the same kernels and ptxas did
/// not measure other figures. Any other cubin keeps its own rows.
Evidence with_companion_paired(Evidence evidence);

/// Gives each kernel from outside a fatbin the code that it was read from.
Evidence with_own_code(Evidence evidence);

/// Adds to each linked kernel's code that of its object, where its file keeps that for the driver.
std::vector<Evidence> with_kept_objects(std::vector<Evidence> all);

/// Keeps a kernel's `variant` only if it has rivals or a result, and marks the autotuner's choice.
std::vector<Evidence> with_variants(std::vector<Evidence> all);

/// Drops kernels from before the device link where there is also the linked one.
std::vector<Evidence> linked(std::vector<Evidence> all);

/// Gives PTX the measurements of `--log`, whose own kernels then go. Its findings stay.
std::vector<Evidence> with_log_paired(std::vector<Evidence> all, const Request& request);

/// Gives kernels their launches from `--launches`, whose own kernels then go.
std::vector<Evidence> with_launches_paired(std::vector<Evidence> all, const Request& request);

/// Gives each named GPU to the build of each kernel that it would run. Builds that nothing selects
/// go, and a kernel that has none left is listed without a row.
std::vector<Evidence> with_gpus(std::vector<Evidence> all, const Selection& selection);

/// For files that await one device link, and whose constants would not fit it.
std::vector<Finding> linked_constant_findings(const Report& report);

/// The rows of one unit, each with its launch and the findings that it calls for.
Report rows_of(Evidence evidence, const Policy& policy);

/// Gives each row that has none an id.
Report with_ids(Report report, unsigned jobs);

/// Adds what the request asked for and the report lacks.
Report with_coverage(Report report, const Request& request);

} // namespace ptxres
