#pragma once

#include "ptxres/cli/options.h"

#include <string>

/// What ptxres says of its own interface, all of it from the option and verb tables.
namespace ptxres {

std::string help_text(const VerbInfo& verb);
std::string manual_page();
std::string bash_completions();
std::string zsh_completions();

} // namespace ptxres
