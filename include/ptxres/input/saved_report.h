#pragma once

#include "ptxres/model/evidence.h"
#include "ptxres/support/source_text.h"

namespace ptxres {

/// A `--json` report or a baseline, of this or any earlier `schema_version`, without the verdicts
/// of the run that saved it. Throws an error that names the place.
Evidence read_saved_report(const SourceText& source);

} // namespace ptxres
