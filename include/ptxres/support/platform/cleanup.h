#pragma once

#include <string>

/// What must not outlive ptxres: temporary files and child processes. Once any exists, an
/// interruption kills the children and removes the files before it ends the program.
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

} // namespace ptxres
