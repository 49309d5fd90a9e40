#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// This process, and the machine that it runs on. On every system, paths are UTF-8 with `/`.
namespace ptxres {

struct Conventions {
  std::string_view program_suffix;
  /// Between the folders of `PATH`.
  char list_separator;
  /// Whether a backslash in a command line is part of a path, rather than an escape.
  bool has_backslash_paths;
  /// Whether a terminal shows UTF-8 whatever the locale.
  bool is_always_utf8;
  /// The folder that has a toolkit of each version, and how their names start.
  std::string_view toolkits_folder;
  std::string_view toolkit_prefix;
};
const Conventions& conventions();

/// Makes a closed pipe or a full quota a failed write instead of a signal. A mapped input that is
/// cut short while it is being read ends the program with a message and `exit_code`.
void prepare_process(int exit_code);

/// Makes libraries that convert file names take them for UTF-8. No other thread may be running.
void use_utf8_file_names();

/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

/// The paths that a word of the command line stands for. Where the shell expands no wildcards,
/// this does.
std::vector<std::string> paths_named_by(const std::string& word);

/// This program's file; empty if it is not known.
std::string own_path();
/// Where this user's programs keep their caches; empty if there is no such place.
std::string user_cache_folder();

/// The processors that this process may use.
unsigned available_processors();

/// A number that no other running thread of any process has.
std::uint64_t thread_number();

} // namespace ptxres
