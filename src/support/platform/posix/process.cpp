#include "ptxres/support/platform/process.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/descriptor.h"
#include "ptxres/support/platform/system.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace ptxres {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> merged = settings;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const auto same_name = [&](const std::string& setting) {
      return before(setting, "=") == before(*entry, "=");
    };
    if (std::ranges::none_of(settings, same_name)) {
      merged.emplace_back(*entry);
    }
  }
  return merged;
}

/// In the child, where only calls that are safe after a fork may be made. Returns on failure.
void become(char* const* arguments, char* const* variables, const std::string& directory,
            int output) {
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  if (setpgid(0, 0) == 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
      (directory.empty() || chdir(directory.c_str()) == 0)) {
    execve(*arguments, arguments, variables);
  }
}

/// Starts the command as the leader of a process group, so that its own children can be killed.
/// posix_spawn cannot change the folder before glibc 2.29.
pid_t spawn(const Command& command, int output) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables = environment_with(command.environment);
  const std::vector<char*> argument_pointers = pointers_to(arguments);
  const std::vector<char*> variable_pointers = pointers_to(variables);
  // A successful exec closes this pipe, and a failed one writes its cause to it.
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child == 0) {
    become(argument_pointers.data(), variable_pointers.data(), command.directory, output);
    const int cause = errno;
    _exit(write(ends[1], &cause, sizeof cause) > 0 ? 1 : 2);
  }
  int cause = errno;
  const Descriptor reading(ends[0]);
  close(ends[1]);
  if (child > 0) {
    if (read(reading.number(), &cause, sizeof cause) <= 0) {
      return child;
    }
    stop_child(child);
  }
  errno = cause;
  throw system_failure("cannot run " + arguments.front() +
                       (command.directory.empty() ? "" : " in " + command.directory));
}

Ending collect_output(int descriptor, Clock::time_point deadline, std::string& output) {
  constexpr std::int64_t longest_wait_ms = 60'000;
  std::array<char, 16384> piece{};
  while (output.size() <= limits::buffered_bytes) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) {
      return Ending::timed_out;
    }
    pollfd watched{descriptor, POLLIN, 0};
    if (poll(&watched, 1,
             static_cast<int>(std::min<std::int64_t>(left.count(), longest_wait_ms))) <= 0) {
      continue;
    }
    const ssize_t count = read(descriptor, piece.data(), piece.size());
    if (count > 0) {
      output.append(piece.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return Ending::exited;
    }
  }
  return Ending::flooded;
}

/// A tool can close its output and go on running, so the end of the output is not yet the end.
Ending await_exit(Child child, Clock::time_point deadline) {
  constexpr std::chrono::microseconds longest_pause(20'000);
  for (std::chrono::microseconds pause(50); Clock::now() < deadline;
       pause = std::min(pause * 2, longest_pause)) {
    siginfo_t state{};
    if (waitid(P_PID, static_cast<id_t>(child), &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        state.si_signo != 0) {
      return Ending::exited;
    }
    std::this_thread::sleep_for(pause);
  }
  return Ending::timed_out;
}

} // namespace

int stop_child(Child child) {
  const auto leader = static_cast<pid_t>(child);
  kill(-leader, SIGKILL);
  int status = 0;
  while (waitpid(leader, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

Completion run_command(const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw system_failure("cannot run " + command.arguments.front());
  }
  const Descriptor reading(ends[0]);
  const Child child = track_child([&] { return spawn(command, Descriptor(ends[1]).number()); });
  const Clock::time_point deadline =
      Clock::now() + std::chrono::duration_cast<Clock::duration>(command.time_limit);

  Completion completion;
  completion.ending = collect_output(reading.number(), deadline, completion.output);
  if (completion.ending == Ending::exited) {
    completion.ending = await_exit(child, deadline);
  }
  const int status = reap_child(child);
  if (completion.ending == Ending::exited && WIFSIGNALED(status)) {
    completion.ending = Ending::signalled;
  }
  completion.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return completion;
}

std::string describe_crash(int code) { return formatted("signal {} ({})", code, strsignal(code)); }

} // namespace ptxres
