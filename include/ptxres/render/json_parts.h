#pragma once

#include "ptxres/model/report.h"
#include "ptxres/render/json_writer.h"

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
void write_launch(JsonWriter& json, const std::optional<Launch>& planned);
/// The members that say which kernel a row is.
void write_identity(JsonWriter& json, const Kernel& kernel);
void write_findings_json(JsonWriter& json, const std::vector<Finding>& findings);

} // namespace ptxres
