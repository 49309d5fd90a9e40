#pragma once

#include "ptxres/support/buffer.h"
#include "ptxres/support/io/pieces.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct archive;

namespace ptxres {

/// Whether bytes that start so are a zip, a tar, or compressed with gzip or zstd.
bool is_container(std::string_view head);

/// The regular files of a container, one after another. Nothing is written to a disk.
class ContainerReader {
public:
  struct Entry {
    /// Empty for the one file that gzip or zstd holds.
    std::string name;
    /// As the container claims it, or 0.
    std::uint64_t size = 0;
  };

  explicit ContainerReader(Buffer file) : file_(std::move(file)) {}
  ContainerReader(const ContainerReader&) = delete;
  ContainerReader(ContainerReader&&) = delete;
  ContainerReader& operator=(const ContainerReader&) = delete;
  ContainerReader& operator=(ContainerReader&&) = delete;
  ~ContainerReader() = default;

  /// Nothing at the end. Both functions throw on damage; this one then goes on with whatever can
  /// still be read.
  std::optional<Entry> next_entry();
  /// The entry's next piece, which lasts until the next call; empty at its end.
  std::string_view next_piece();

private:
  enum class State : std::uint8_t { unopened, lone_file, reading, damaged, ended };

  void open();
  void open_library(int (*support_format)(archive*));
  void resume_zip();
  [[noreturn]] void fail(const std::string& where);

  Buffer file_;
  State state_ = State::unopened;
  /// The inflated bytes of a compressed file.
  Pieces stream_;
  std::shared_ptr<archive> archive_;
  /// Where in the file the library started, and where it stood after the latest header.
  std::uint64_t start_ = 0;
  std::uint64_t position_ = 0;
  bool has_resumed_ = false;
  std::string latest_name_;
  std::string piece_;
  std::uint64_t bytes_since_release_ = 0;
};

} // namespace ptxres
