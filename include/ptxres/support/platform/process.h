#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace ptxres {

struct Command {
  /// The program's path, then its arguments. No shell sees them.
  std::vector<std::string> arguments;
  std::chrono::duration<double> time_limit = std::chrono::minutes(10);
  /// Where it runs; here, if empty.
  std::string directory;
  /// `NAME=value` settings that replace or add to the environment.
  std::vector<std::string> environment;
};

enum class Ending : std::uint8_t { exited, signalled, timed_out, flooded };

struct Completion {
  Ending ending = Ending::exited;
  /// The exit code, or the signal.
  int code = 0;
  /// Standard output and standard error, as they came.
  std::string output;

  [[nodiscard]] bool succeeded() const { return ending == Ending::exited && code == 0; }
};

/// Runs a command to its end or its time limit. Throws if it cannot be started.
Completion run_command(const Command& command);

/// "signal 11 (Segmentation fault)", for the code of a run that was `signalled`.
std::string describe_crash(int code);

/// How a run ended, to follow a tool's name: "exited with code 3".
std::string describe(const Completion& completion);

} // namespace ptxres
