#include "ptxres/support/platform/process.h"

#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/system.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <filesystem>
#include <memory>
#include <thread>
#include <windows.h>

namespace ptxres {
namespace {

using Handle = std::shared_ptr<void>;

std::wstring wide(std::string_view text) { return std::filesystem::path(text).wstring(); }

Error start_failure(const Command& command) {
  const std::string cause = std::system_category().message(static_cast<int>(GetLastError()));
  return Error(formatted("cannot run {}{}: {}", command.arguments.front(),
                         command.directory.empty() ? "" : " in " + command.directory, trim(cause)));
}

/// As the C runtime will read it back: backslashes are doubled only before a quote.
std::string in_quotes(std::string_view word) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    text.append(c == '"' ? backslashes + 1 : 0, '\\').push_back(c);
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return text.append(backslashes, '\\') + '"';
}

std::wstring command_line(const Command& command) {
  std::vector<std::string> words{in_quotes(replace_all(command.arguments.front(), "/", "\\"))};
  for (const std::string& word : std::span(command.arguments).subspan(1)) {
    words.push_back(word.empty() || contains_any(word, {" ", "\t", "\""}) ? in_quotes(word) : word);
  }
  return wide(join(words, " "));
}

/// Each setting ends with a NUL, and so does the whole.
std::wstring environment_with(const std::vector<std::string>& settings) {
  std::wstring block;
  const std::unique_ptr<wchar_t, BOOL(WINAPI*)(LPWCH)> own(GetEnvironmentStringsW(),
                                                           FreeEnvironmentStringsW);
  for (std::wstring_view entry = own.get(); !entry.empty();
       entry = entry.data() + entry.size() + 1) {
    const std::string name =
        lower_case(std::filesystem::path(entry.substr(0, entry.find(L'=', 1))).string());
    if (std::ranges::none_of(settings, [&](const std::string& setting) {
          return lower_case(before(setting, "=")) == name;
        })) {
      block.append(entry).push_back(L'\0');
    }
  }
  for (const std::string& setting : settings) {
    block.append(wide(setting)).push_back(L'\0');
  }
  return block + L'\0';
}

struct Running {
  Handle job;
  Handle process;
  Handle output;
};

/// Starts the command in a job, so that its own children can be killed. Only one thread at a time
/// may call this, or one child could inherit another's pipe.
Running spawn(const Command& command) {
  SECURITY_ATTRIBUTES inherited{sizeof(SECURITY_ATTRIBUTES), nullptr, TRUE};
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  if (CreatePipe(&read_end, &write_end, &inherited, 0) == 0) {
    throw start_failure(command);
  }
  Running running{.job = {CreateJobObjectW(nullptr, nullptr), CloseHandle},
                  .output = {read_end, CloseHandle}};
  const Handle writing(write_end, CloseHandle);
  const Handle nothing(CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                   &inherited, OPEN_EXISTING, 0, nullptr),
                       CloseHandle);
  SetHandleInformation(read_end, HANDLE_FLAG_INHERIT, 0);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(running.job.get(), JobObjectExtendedLimitInformation, &limits,
                          sizeof limits);

  STARTUPINFOW startup{.cb = sizeof(STARTUPINFOW),
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = nothing.get(),
                       .hStdOutput = write_end,
                       .hStdError = write_end};
  PROCESS_INFORMATION started{};
  if (CreateProcessW(wide(command.arguments.front()).c_str(), command_line(command).data(), nullptr,
                     nullptr, TRUE, CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT,
                     environment_with(command.environment).data(),
                     command.directory.empty() ? nullptr : wide(command.directory).c_str(),
                     &startup, &started) == 0) {
    throw start_failure(command);
  }
  running.process = {started.hProcess, CloseHandle};
  AssignProcessToJobObject(running.job.get(), started.hProcess);
  ResumeThread(started.hThread);
  CloseHandle(started.hThread);
  return running;
}

/// Returns false if there is too much of it.
bool collect_output(HANDLE pipe, std::string& output) {
  constexpr DWORD piece_bytes = 16384;
  std::array<char, piece_bytes> piece{};
  for (DWORD count = 0; output.size() <= limits::buffered_bytes &&
                        ReadFile(pipe, piece.data(), piece_bytes, &count, nullptr) != 0;) {
    output.append(piece.data(), count);
  }
  return output.size() <= limits::buffered_bytes;
}

} // namespace

int stop_child(Child child) { return TerminateJobObject(std::bit_cast<HANDLE>(child), 1); }

Completion run_command(const Command& command) {
  Running running;
  const Child child = track_child([&] {
    running = spawn(command);
    return std::bit_cast<Child>(running.job.get());
  });
  Completion completion;
  std::atomic<bool> flooded = false;
  // A pipe cannot be waited for with a time limit. Killing the job ends this thread's last read.
  std::thread reader([&] {
    if (!collect_output(running.output.get(), completion.output)) {
      flooded = true;
      stop_child(child);
    }
  });
  const double milliseconds = std::min<double>(command.time_limit.count() * 1000, INFINITE - 1);
  const bool is_late =
      WaitForSingleObject(running.process.get(), static_cast<DWORD>(milliseconds)) == WAIT_TIMEOUT;
  reap_child(child);
  reader.join();
  WaitForSingleObject(running.process.get(), INFINITE);

  DWORD code = 0;
  GetExitCodeProcess(running.process.get(), &code);
  const bool is_exception = code >> 28U == 0xC;
  completion.ending = is_late        ? Ending::timed_out
                      : flooded      ? Ending::flooded
                      : is_exception ? Ending::signalled
                                     : Ending::exited;
  completion.code = static_cast<int>(code);
  completion.output = replace_all(completion.output, "\r\n", "\n");
  return completion;
}

std::string describe_crash(int code) {
  return formatted("exception {:#X}", static_cast<unsigned>(code));
}

} // namespace ptxres
