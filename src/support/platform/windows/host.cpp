#include "ptxres/support/platform/host.h"

#include "ptxres/support/path.h"
#include "ptxres/support/platform/system.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <io.h>
#include <optional>
#include <thread>
#include <windows.h>

/// The program's manifest makes UTF-8 its code page, so arguments and paths need no conversion.
namespace ptxres {
namespace {

namespace fs = std::filesystem;

/// Nothing if the stream is not a console.
std::optional<DWORD> mode_of(DWORD stream) {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(stream), &mode) != 0 ? std::optional(mode) : std::nullopt;
}

/// The console is the shell's too, and must be left as the first call found it.
void restore_console() {
  static const UINT code_page = GetConsoleOutputCP();
  static const std::optional<DWORD> output_mode = mode_of(STD_OUTPUT_HANDLE);
  static const std::optional<DWORD> error_mode = mode_of(STD_ERROR_HANDLE);
  SetConsoleOutputCP(code_page);
  if (output_mode) {
    SetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), *output_mode);
  }
  if (error_mode) {
    SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), *error_mode);
  }
}

std::function<void()>& interruption_handler() {
  static std::function<void()> handler;
  return handler;
}

// Each passes the event on to the handler that was set before it. The system's own ends the
// program.
BOOL WINAPI clean_up_on(DWORD /*event*/) {
  interruption_handler()();
  return FALSE;
}

BOOL WINAPI restore_console_on(DWORD /*event*/) {
  restore_console();
  return FALSE;
}

} // namespace

const Conventions& conventions() {
  static constexpr Conventions windows{
      ".exe", ';', true, true, "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA", "v"};
  return windows;
}

// A mapped file cannot be cut short here.
void prepare_process(int /*exit_code*/) {
  for (const int descriptor : {0, 1, 2}) {
    _setmode(descriptor, _O_BINARY);
  }
  restore_console();
  static_cast<void>(std::atexit(restore_console));
  SetConsoleCtrlHandler(restore_console_on, TRUE);
  SetConsoleOutputCP(CP_UTF8);
  SetErrorMode(SEM_FAILCRITICALERRORS |
               SEM_NOGPFAULTERRORBOX); // A tool that crashes opens no window.
}

void watch_for_interruption(std::function<void()> clean_up) {
  interruption_handler() = std::move(clean_up);
  SetConsoleCtrlHandler(clean_up_on, TRUE);
}

void use_utf8_file_names() { static_cast<void>(std::setlocale(LC_CTYPE, ".65001")); }

std::string environment(const char* name) {
  const wchar_t* const value = _wgetenv(fs::path(name).c_str());
  return value == nullptr ? "" : fs::path(value).string();
}

std::vector<std::string> paths_named_by(const std::string& word) {
  const std::string path = word.starts_with("\\\\?\\") ? word : with_forward_slashes(word);
  const std::string pattern = lower_case(file_name(path));
  const std::string folder = path.substr(0, path.size() - pattern.size());
  std::vector<std::string> matches;
  std::error_code failure;
  if (contains_any(pattern, {"*", "?"})) {
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, failure);
         !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
      if (const std::string name = entry->path().filename().string();
          matches_glob(pattern, lower_case(name))) {
        matches.push_back(folder + name);
      }
    }
  }
  std::ranges::sort(matches);
  return matches.empty() ? std::vector{path} : matches;
}

std::string own_path() {
  constexpr DWORD longest_path = 32768;
  std::wstring path(longest_path, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), longest_path));
  return fs::path(path).generic_string();
}

std::string user_cache_folder() { return fs::path(environment("LOCALAPPDATA")).generic_string(); }

unsigned available_processors() { return std::max(1U, std::thread::hardware_concurrency()); }

std::uint64_t thread_number() { return GetCurrentThreadId(); }

} // namespace ptxres
