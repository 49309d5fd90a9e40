#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Profilers' names for kernels. Nsight Compute's own differ from the demangler's: it writes
/// `<unnamed>`, `T1 *` for a template's parameter and `1` for `true`, and can cut namespaces off.
namespace ptxres {

/// What all spellings of one kernel have in common: its bare name and its template arguments.
std::string loose_key(std::string_view demangled);

/// The keys that a kernel's records can have: its own and, for a template, that of its bare name,
/// which is all that `--print-kernel-base function` prints.
std::vector<std::string> loose_keys(std::string_view demangled);

/// How surely a recorded name stands for a kernel that has its key. More is surer.
enum class Likeness : unsigned char {
  none,
  same_template,
  same_parameters,
  same_signature,
  same_symbol
};
Likeness likeness(std::string_view recorded, std::string_view name, std::string_view demangled);

} // namespace ptxres
