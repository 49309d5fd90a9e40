#pragma once

#include <functional>
#include <string>
#include <sys/types.h>

/// What must not outlive ptxres: temporary files and child processes. Once any exists, SIGINT,
/// SIGTERM and SIGHUP kill the children and remove the files before they end the program.
namespace ptxres {

/// Removes a file or folder when it goes out of scope.
class TemporaryPath {
public:
  /// Creates a folder that only this user can enter.
  TemporaryPath();
  /// Takes charge of `path`, which need not exist yet.
  explicit TemporaryPath(std::string path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  TemporaryPath(TemporaryPath&&) = delete;
  TemporaryPath& operator=(TemporaryPath&&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

private:
  std::string path_;
};

/// Calls `spawn`, which starts a process group and returns its leader, and tracks that group.
pid_t track_child(const std::function<pid_t()>& spawn);

/// Kills what is left of a tracked group, and returns its leader's wait status.
int reap_child(pid_t leader);

} // namespace ptxres
