#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// Splits a command at spaces, honouring quotes and backslashes as a POSIX shell does. Nothing is
/// expanded.
std::vector<std::string> split_command(std::string_view command);

/// The variables that a command sets for itself. One that it unsets is empty.
using Assignments = std::map<std::string, std::string, std::less<>>;

struct CompilerCall {
  /// From the compiler's name on, or from that of a launcher with an option that is unknown here.
  std::span<const std::string> command;
  Assignments assignments;
};

/// Looks past assignments and launchers, such as ccache, `env` and `cmake -E env`.
CompilerCall compiler_call(std::span<const std::string> arguments);

/// Those that nvcc must be given to make the same code, as `NAME=value`. Throws for one that shapes
/// the code and cannot be replayed.
std::vector<std::string> nvcc_environment(const Assignments& assignments);

struct ExpandedFlags {
  std::vector<std::string> flags;
  std::vector<std::string> options_files;
};

/// Replaces each options file with the flags that it holds, reading it from `directory`.
ExpandedFlags expand_options_files(std::span<const std::string> flags,
                                   const std::string& directory);

/// Every flag that nvcc would take: these, those of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`,
/// and those of options files. An assignment hides this process's variable of its name.
ExpandedFlags expand_nvcc_flags(std::span<const std::string> flags, const std::string& directory,
                                const Assignments& assignments = {});

/// The ptxas options that shape the code, without any that name a file or a target. Options that a
/// binary recorded go through this before ptxas sees them.
std::vector<std::string> code_shaping_options(std::span<const std::string> options);

/// The expanded flags of an nvcc command, less those that choose a phase, write a file or run a
/// program. Throws if a flag would reach the shell that nvcc uses with a command in it.
std::vector<std::string> device_flags(std::span<const std::string> flags);

} // namespace ptxres
