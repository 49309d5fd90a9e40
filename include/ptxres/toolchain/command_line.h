#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// Splits a command at spaces, honouring quotes and backslashes as a POSIX shell does. Nothing is
/// expanded.
std::vector<std::string> split_command(std::string_view command);

/// The arguments from the compiler's name on, past any launcher such as ccache; none if the
/// compiler is not nvcc.
std::span<const std::string> nvcc_invocation(std::span<const std::string> arguments);

/// The ptxas options that shape the code, without any that name a file or a target. Options that a
/// binary recorded go through this before ptxas sees them.
std::vector<std::string> code_shaping_options(std::span<const std::string> options);

/// The flags of an nvcc command that decide its device code: options files are read in, from
/// `directory`, and the flags that choose a phase, write a file or run a program are left out.
/// Throws if a flag would reach the shell that nvcc uses with a command in it.
std::vector<std::string> device_flags(std::span<const std::string> flags,
                                      const std::string& directory);

} // namespace ptxres
