#pragma once

#include "ptxres/support/buffer.h"
#include "ptxres/support/platform/descriptor.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ptxres {

/// A file, a pipe or standard input (`-`), whose start can be examined before the rest is read.
class InputFile {
public:
  explicit InputFile(std::string path);
  /// A file that is in memory already. It has no `size`, since it cannot be opened again.
  InputFile(std::string path, Buffer content)
      : path_(std::move(path)), content_(std::move(content)) {}

  std::string_view head();
  /// The size of a regular file; nothing for what can be read only once.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  [[nodiscard]] bool can_be_read_again() const { return size_ || content_; }

  /// The whole content. Call this or `stream` once, or else `next_piece`.
  Buffer read_all();
  /// Passes the whole content to `take` in pieces, holding one at a time.
  void stream(const std::function<void(std::string_view)>& take);
  /// The next piece, which lasts until the next call; empty at the end.
  std::string_view next_piece();

private:
  std::size_t fill(std::string& buffer);

  std::string path_;
  Descriptor descriptor_;
  std::optional<Buffer> content_;
  std::size_t content_read_ = 0;
  std::optional<std::uint64_t> size_;
  std::optional<std::string> head_;
  /// Nothing until the head has been given as a piece.
  std::optional<std::string> piece_;
};

Buffer read_file(const std::string& path);

/// Maps all of a mapped buffer's pages at once, which is quicker than faulting on each.
void prefetch_pages(const Buffer& buffer);
/// Lets the system take back the memory behind a mapped buffer. The bytes stay readable.
void release_pages(const Buffer& buffer);

/// Whether both paths lead to one regular file, or to one place where nothing is yet. `-` is what
/// standard input reads.
bool is_same_file(const std::string& left, const std::string& right);

/// Empty if it is gone.
std::string current_folder();

/// Whether `path` is a regular file that this user may run.
bool is_program(const std::string& path);

} // namespace ptxres
