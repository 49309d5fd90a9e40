#pragma once

#include "ptxres/support/buffer.h"

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace ptxres {

/// Results of ptxas on disk. It only ever saves time: every failure to read or write it is a miss,
/// and a checksum guards each entry. Any number of threads and processes may share one.
class Cache {
public:
  static constexpr std::uint64_t default_capacity = std::uint64_t{256} << 20U;

  /// An empty `folder` gives a cache that holds nothing.
  explicit Cache(std::string folder, std::uint64_t capacity = default_capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  /// `ptxres` in `$XDG_CACHE_HOME`, or else in the user's folder of caches; empty without either.
  static std::string default_folder();
  /// A name that depends on every byte of every part, and on where the parts divide.
  static std::string key_of(std::initializer_list<std::string_view> parts);

  [[nodiscard]] std::optional<Buffer> load(const std::string& key) const;
  void store(const std::string& key, std::string_view content);
  /// If anything was stored, removes the entries used longest ago until the rest fit.
  void trim();

private:
  std::string folder_;
  std::uint64_t capacity_;
  std::atomic<bool> grown_ = false;
};

} // namespace ptxres
