#include "ptxres/support/platform/cleanup.h"

#include "ptxres/support/error.h"
#include "ptxres/support/platform/descriptor.h"
#include "ptxres/support/platform/host.h"

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <semaphore.h>
#include <set>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace ptxres {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<std::string> paths;
  std::set<pid_t> children;
};

/// How the signal handler, which may do almost nothing, wakes the thread that cleans up.
struct Interruption {
  sem_t arrived;
  volatile std::sig_atomic_t signal;
};

Interruption& interruption() {
  static Interruption state{};
  return state;
}

void on_signal(int signal) {
  interruption().signal = signal;
  sem_post(&interruption().arrived);
}

int kill_and_wait(pid_t leader) {
  kill(-leader, SIGKILL);
  int status = 0;
  while (waitpid(leader, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

void remove_tree(const std::string& path) {
  // A dying tool may still add a file, which makes one attempt fail.
  std::error_code failure;
  for (int attempt = 0; attempt < 3; ++attempt) {
    std::filesystem::remove_all(path, failure);
    if (!failure) {
      return;
    }
  }
}

void clean_up_on_signal(Registry& registry) {
  while (sem_wait(&interruption().arrived) != 0) {
  }
  registry.mutex.lock(); // For good: other threads stop as soon as they need it.
  for (const pid_t leader : registry.children) {
    kill_and_wait(leader);
  }
  for (const std::string& path : registry.paths) {
    remove_tree(path);
  }
  static_cast<void>(std::signal(interruption().signal, SIG_DFL));
  static_cast<void>(std::raise(interruption().signal));
}

std::shared_ptr<Registry> start_watching() {
  auto registry = std::make_shared<Registry>();
  sem_init(&interruption().arrived, 0, 0);
  std::thread([registry] { clean_up_on_signal(*registry); }).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, on_signal) == SIG_IGN) {
      static_cast<void>(std::signal(signal, SIG_IGN)); // As under nohup.
    }
  }
  return registry;
}

Registry& registry() {
  static const std::shared_ptr<Registry> instance = start_watching();
  return *instance;
}

} // namespace

TemporaryPath::TemporaryPath() {
  const std::string preferred = environment("TMPDIR");
  const std::string parent =
      preferred.empty() ? "/tmp" : std::filesystem::absolute(preferred).string();
  const std::scoped_lock lock(registry().mutex);
  path_ = parent + "/ptxres-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw system_failure("cannot create a temporary folder in " + parent);
  }
  registry().paths.insert(path_);
}

TemporaryPath::TemporaryPath(std::string path) : path_(std::move(path)) {
  const std::scoped_lock lock(registry().mutex);
  registry().paths.insert(path_);
}

TemporaryPath::~TemporaryPath() {
  const std::scoped_lock lock(registry().mutex);
  remove_tree(path_);
  registry().paths.erase(path_);
}

pid_t track_child(const std::function<pid_t()>& spawn) {
  const std::scoped_lock lock(registry().mutex);
  const pid_t leader = spawn();
  registry().children.insert(leader);
  return leader;
}

int reap_child(pid_t leader) {
  const std::scoped_lock lock(registry().mutex);
  registry().children.erase(leader);
  return kill_and_wait(leader);
}

} // namespace ptxres
