#pragma once

#include "ptxres/support/buffer.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ptxres {

/// Owns a file descriptor.
class Descriptor {
public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

private:
  int number_;
};

/// A file, a pipe or standard input (`-`), whose start can be examined before the rest is read.
class InputFile {
public:
  explicit InputFile(std::string path);

  std::string_view head();
  /// The size of a regular file; nothing for what can be read only once.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// The whole content. Call this or `stream`, once.
  Buffer read_all();
  /// Passes the whole content to `take` in pieces, holding one at a time.
  void stream(const std::function<void(std::string_view)>& take);

private:
  std::size_t fill(std::string& buffer);

  std::string path_;
  Descriptor descriptor_;
  std::optional<std::uint64_t> size_;
  std::optional<std::string> head_;
};

/// How messages and reports name an input: `<stdin>` for `-`.
std::string input_name(const std::string& path);

Buffer read_file(const std::string& path);

/// Maps all of a mapped buffer's pages at once, which is quicker than faulting on each.
void prefetch_pages(const Buffer& buffer);
/// Lets the system take back the memory behind a mapped buffer. The bytes stay readable.
void release_pages(const Buffer& buffer);

/// Writes all of `bytes`, or returns false with errno set.
bool write_fully(int descriptor, std::string_view bytes);

/// Writes a private file that nothing else reads meanwhile.
void write_file(const std::string& path, std::string_view bytes);

/// Replaces `path` with what `write` puts in the descriptor, so that a reader sees the old content
/// or the new and a failure loses nothing. A link is followed; a device or pipe is written in
/// place.
void replace_file(const std::string& path, const std::function<void(int)>& write);
void replace_file(const std::string& path, std::string_view bytes);

/// Whether both paths lead to one regular file.
bool is_same_file(const std::string& left, const std::string& right);

/// The last component of a path, with either kind of slash.
std::string_view file_name(std::string_view path);
/// Whether `path` ends in the lower-case `extension`, in any case.
bool has_extension(std::string_view path, std::string_view extension);

/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

} // namespace ptxres
