#pragma once

#include "ptxres/model/evidence.h"

#include <cstdint>
#include <string>

namespace ptxres {

/// The version of every JSON document that ptxres writes, but for baselines.
inline constexpr std::uint64_t schema_version = 1;
inline constexpr std::uint64_t baseline_schema_version = 2;

/// Everything that is known of a run's inputs, before it is judged.
using Report = Collection<Kernel>;

/// The variables behind a metric, if the row has them.
const Layout* layout_behind(const Report& report, const Kernel& kernel, Metric metric);

/// With each path that lies inside `folder` made relative to it, those in messages too.
Report with_paths_from(std::string_view folder, Report report);

/// A finding placed at one row.
Finding finding_at(const Report& report, std::size_t row, Rule rule, std::string message);

} // namespace ptxres
