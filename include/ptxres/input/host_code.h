#pragma once

#include "ptxres/host/launches.h"

#include <mutex>
#include <string_view>
#include <unordered_map>

namespace ptxres {

/// The host code of one file, which all its fatbins share. It is read by the first that asks.
class HostCode {
public:
  /// `bytes` is a part of `file`.
  HostCode(ByteView bytes, Buffer file) : bytes_(bytes), file_(std::move(file)) {}

  /// Reads it, or waits for the thread that is reading it.
  void read_once();
  [[nodiscard]] host::Reading reading();
  /// Each registration of a kernel of this name.
  [[nodiscard]] std::vector<const host::KernelLaunches*> registrations_of(std::string_view name);

private:
  ByteView bytes_;
  Buffer file_;
  std::once_flag is_read_;
  host::FileLaunches launches_;
  std::unordered_multimap<std::string_view, const host::KernelLaunches*> by_name_;
};

} // namespace ptxres
