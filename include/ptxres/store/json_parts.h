#pragma once

#include "ptxres/model/report.h"
#include "ptxres/model/verdict.h"
#include "ptxres/support/io/json_writer.h"

/// The values that several JSON documents share.
namespace ptxres {

void write_figures(JsonWriter& json, const Figures& figures);
/// Only those that are known.
void write_known_figures(JsonWriter& json, const Figures& figures);
void write_metric_names(JsonWriter& json, const MetricSet& metrics);
void write_arch(JsonWriter& json, const std::optional<Arch>& arch);
void write_toolchain(JsonWriter& json, const Toolchain& toolchain);
/// What tells whether two inferences compare.
void write_inference_method(JsonWriter& json, const Inference& inference);
void write_launch(JsonWriter& json, const Kernel& kernel);
void write_range(JsonWriter& json, const Bound& bound);
/// The members for a kernel's launch bounds and given settings, where it has them.
void write_launch_settings(JsonWriter& json, const Kernel& kernel);
/// The members for a launch, but for how often and how long it ran.
void write_configuration(JsonWriter& json, const LaunchRecord& record);
/// The members for what the kernel takes of an SM beside registers and shared memory.
void write_allocations(JsonWriter& json, const Kernel& kernel);
void write_host_launches(JsonWriter& json, const HostLaunches& host);
void write_verdict_json(JsonWriter& json, const Tally& tally);
/// The members that say which kernel a row is.
void write_identity(JsonWriter& json, const Kernel& kernel);
void write_findings_json(JsonWriter& json, std::string_view key,
                         const std::vector<Finding>& findings);

} // namespace ptxres
