#pragma once

#include <cstdint>
#include <string>

/// This process, and the machine that it runs on.
namespace ptxres {

/// Makes a closed pipe or a full quota a failed write instead of a signal. A mapped input that is
/// cut short while it is being read ends the program with a message and `exit_code`.
void prepare_process(int exit_code);

/// Makes libraries that convert file names take them for UTF-8. No other thread may be running.
void use_utf8_file_names();

/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

/// Empty if it is gone.
std::string current_folder();

/// The processors that this process may use.
unsigned available_processors();

/// A number that no other running thread of any process has.
std::uint64_t thread_number();

} // namespace ptxres
