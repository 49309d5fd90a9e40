#pragma once

#include "ptxres/render/sheet.h"
#include "ptxres/render/text/marks.h"
#include "ptxres/render/text/terminal.h"

#include <string>

/// Dynamic shared memory and recorded launches, in words.
namespace ptxres {

/// Sentences on a size that is not given. Empty for a row that has it, or needs none.
std::string describe_dynamic(const Kernel& kernel);

/// "blocks of 128 with 4096 dynamic bytes, 3 times in 12 us (ncu)".
std::string describe(const LaunchRecord& record);

/// That, and each recorded launch, as paragraphs.
void write_dynamic_notes(Output& out, const Terminal& terminal, const Kernel& kernel);

/// The rows that a profiler saw run, in the sheet's order. Nothing if there are none.
void write_launch_table(Output& out, const Terminal& terminal, const Sheet& sheet, Legend& legend);

} // namespace ptxres
