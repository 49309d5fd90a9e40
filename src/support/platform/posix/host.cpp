#include "ptxres/support/platform/host.h"

#include "ptxres/support/platform/descriptor.h"

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sched.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace ptxres {
namespace {

volatile std::sig_atomic_t lost_page_exit_code = 0;

void on_lost_page(int /*signal*/) {
  write_fully(STDERR_FILENO, "ptxres: error: an input file changed while it was being read\n");
  _exit(lost_page_exit_code);
}

} // namespace

const Conventions& conventions() {
  static constexpr Conventions posix{"", ':', false, false, "/usr/local", "cuda-"};
  return posix;
}

void prepare_process(int exit_code) {
  lost_page_exit_code = exit_code;
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(std::signal(SIGBUS, on_lost_page));
}

void use_utf8_file_names() { static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8")); }

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> paths_named_by(const std::string& word) { return {word}; }

std::string own_path() {
  std::error_code failure;
  return std::filesystem::read_symlink("/proc/self/exe", failure).string();
}

std::string user_cache_folder() {
  const std::string home = environment("HOME");
  return home.starts_with('/') ? home + "/.cache" : "";
}

unsigned available_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&allowed));
  }
  return std::max(1U, std::thread::hardware_concurrency());
}

std::uint64_t thread_number() { return static_cast<std::uint64_t>(syscall(SYS_gettid)); }

} // namespace ptxres
