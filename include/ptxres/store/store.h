#pragma once

#include "ptxres/model/report.h"
#include "ptxres/support/io/json_writer.h"
#include "ptxres/support/io/source_text.h"

/// What users save: reports and baselines. A field that is written here is read here.
namespace ptxres {

/// A `--json` report or a baseline, of this or any earlier `schema_version`, without the verdicts
/// of the run that saved it. Throws an error that names the place.
Evidence read_saved_report(const SourceText& source);

/// The members of an element of a report's `modules`, `kernels` and `omissions`.
void write_module(JsonWriter& json, const ModuleInfo& module);
void write_kernel(JsonWriter& json, const Kernel& kernel);
void write_omission(JsonWriter& json, const Omission& omission);

/// The figures that a gate compares, sorted, with nothing that depends on the checkout.
void write_baseline(Output& out, const Report& report);

} // namespace ptxres
