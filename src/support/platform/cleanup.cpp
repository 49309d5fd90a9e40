#include "ptxres/support/platform/cleanup.h"

#include "ptxres/support/platform/system.h"

#include <filesystem>
#include <mutex>
#include <set>

namespace ptxres {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<std::string> paths;
  std::set<Child> children;
};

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

std::shared_ptr<Registry> start_watching() {
  auto registry = std::make_shared<Registry>();
  watch_for_interruption([registry] {
    registry->mutex.lock(); // For good: other threads stop as soon as they need it.
    for (const Child child : registry->children) {
      stop_child(child);
    }
    for (const std::string& path : registry->paths) {
      remove_tree(path);
    }
  });
  return registry;
}

Registry& registry() {
  static const std::shared_ptr<Registry> instance = start_watching();
  return *instance;
}

} // namespace

TemporaryPath::TemporaryPath() {
  const std::scoped_lock lock(registry().mutex);
  path_ = make_private_folder();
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

Child track_child(const std::function<Child()>& spawn) {
  const std::scoped_lock lock(registry().mutex);
  const Child child = spawn();
  registry().children.insert(child);
  return child;
}

int reap_child(Child child) {
  const std::scoped_lock lock(registry().mutex);
  registry().children.erase(child);
  return stop_child(child);
}

} // namespace ptxres
