#pragma once

#include "ptxres/model/report.h"

#include <string>
#include <vector>

/// What a kernel's figures mean, in plain words for its architecture. Each string is a paragraph.
namespace ptxres {

std::vector<std::string> explain_shared(const Kernel& kernel);
std::vector<std::string> explain_banks(const Kernel& kernel);
std::vector<std::string> explain_registers(const Kernel& kernel);
std::vector<std::string> explain_stack(const Kernel& kernel);
/// The library routines among its callees.
std::vector<std::string> explain_callees(const Kernel& kernel);

/// Whether one of their sentences is true of any kernel, and so need be said only once.
bool is_general(std::string_view sentence);

} // namespace ptxres
