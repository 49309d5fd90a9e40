#pragma once

#include "ptxres/policy/policy.h"
#include "ptxres/support/io/source_text.h"

namespace ptxres {

/// Throws at the line of an unknown key or a bad value.
BudgetFile read_budget_file(const SourceText& source);

} // namespace ptxres
