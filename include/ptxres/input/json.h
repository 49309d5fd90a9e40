#pragma once

#include "ptxres/input/unit.h"
#include "ptxres/model/report.h"
#include "ptxres/support/source_text.h"

#include <optional>
#include <string>
#include <vector>

/// The three kinds of JSON that ptxres reads. Each reader throws an error that names the place.
namespace ptxres {

/// A `--json` report or a baseline, of this or any earlier `schema_version`.
Report read_saved_report(const SourceText& source);

struct CompileDatabase {
  std::vector<CompileCommand> commands;
  /// CUDA sources that something other than nvcc compiles.
  std::vector<std::string> skipped;
};

CompileDatabase read_compile_database(const SourceText& source);

/// Nothing if the text is not the metadata of a Triton kernel.
std::optional<TritonLaunch> read_triton_metadata(const SourceText& source);

} // namespace ptxres
