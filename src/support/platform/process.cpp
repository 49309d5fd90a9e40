#include "ptxres/support/platform/process.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/descriptor.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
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

/// Starts the command as the leader of a process group, so that its own children can be killed.
pid_t spawn(const Command& command, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables = environment_with(command.environment);
  pid_t child = 0;
  const int failure = posix_spawn(&child, arguments.front().c_str(), &actions, &attributes,
                                  pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    throw system_failure("cannot run " + arguments.front() +
                         (command.directory.empty() ? "" : " in " + command.directory));
  }
  return child;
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
    if (poll(&watched, 1, static_cast<int>(std::min(left.count(), longest_wait_ms))) <= 0) {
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
Ending await_exit(pid_t child, Clock::time_point deadline) {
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

Completion run_command(const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw system_failure("cannot run " + command.arguments.front());
  }
  const Descriptor reading(ends[0]);
  const pid_t child = track_child([&] { return spawn(command, Descriptor(ends[1]).number()); });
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

std::string describe(const Completion& completion) {
  switch (completion.ending) {
  case Ending::signalled:
    return formatted("crashed with signal {} ({})", completion.code, strsignal(completion.code));
  case Ending::timed_out:
    return "timed out and was stopped; --timeout sets the limit";
  case Ending::flooded:
    return "printed too much and was stopped";
  case Ending::exited:
    break;
  }
  return formatted("exited with code {}", completion.code);
}

} // namespace ptxres
