#include "ptxres/support/file.h"

#include "ptxres/support/cleanup.h"
#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ptxres {
namespace {

constexpr std::size_t piece_bytes = 65536;
constexpr mode_t new_file_mode = 0666;

Descriptor open_for_writing(const std::string& path, int flags, const std::string& shown_path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, new_file_mode));
  if (file.number() < 0) {
    throw system_failure("cannot write", shown_path);
  }
  return file;
}

void advise(const Buffer& buffer, int advice) {
  if (buffer.mapped) {
    const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const auto start = std::bit_cast<std::uintptr_t>(buffer.bytes.data());
    madvise(std::bit_cast<void*>(start - (start % page)), buffer.bytes.size() + (start % page),
            advice);
  }
}

std::optional<Buffer> map_file(int descriptor, std::size_t size) {
  void* const pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (pages == MAP_FAILED) {
    return std::nullopt;
  }
  return Buffer{{static_cast<const char*>(pages), size},
                std::shared_ptr<void>(pages, [size](void* start) { munmap(start, size); }),
                true};
}

} // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

InputFile::InputFile(std::string path)
    : path_(std::move(path)),
      descriptor_(path_ == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (descriptor_.number() < 0 || fstat(descriptor_.number(), &status) != 0) {
    throw system_failure("cannot open", input_name(path_));
  }
  if (S_ISREG(status.st_mode) && path_ != "-") {
    size_ = static_cast<std::uint64_t>(status.st_size);
  }
}

std::string_view InputFile::head() {
  if (!head_) {
    head_.emplace(size_ && *size_ != 0 ? std::min(*size_, piece_bytes) : piece_bytes, '\0');
    head_->resize(fill(*head_));
  }
  return *head_;
}

std::size_t InputFile::fill(std::string& buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = read(descriptor_.number(), &buffer[filled], buffer.size() - filled);
    if (count == 0) {
      break;
    }
    if (count > 0) {
      filled += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      throw system_failure("cannot read", input_name(path_));
    }
  }
  return filled;
}

Buffer InputFile::read_all() {
  if (size_ > piece_bytes) {
    if (std::optional<Buffer> mapped = map_file(descriptor_.number(), *size_)) {
      return std::move(*mapped);
    }
  }
  std::string content;
  stream([&](std::string_view piece) {
    if (content.size() + piece.size() > limits::buffered_bytes) {
      throw Error(formatted("more than {} bytes from a pipe; save it to a file and name that",
                            limits::buffered_bytes),
                  {.file = input_name(path_)});
    }
    content += piece;
  });
  return buffer_of(std::move(content));
}

void InputFile::stream(const std::function<void(std::string_view)>& take) {
  take(head());
  if (size_ == head().size()) {
    return;
  }
  std::string piece(piece_bytes, '\0');
  for (std::size_t size = fill(piece); size != 0; size = fill(piece)) {
    take({piece.data(), size});
  }
}

std::string input_name(const std::string& path) { return path == "-" ? "<stdin>" : path; }

Buffer read_file(const std::string& path) { return InputFile(path).read_all(); }

void prefetch_pages([[maybe_unused]] const Buffer& buffer) {
#ifdef MADV_POPULATE_READ
  advise(buffer, MADV_POPULATE_READ);
#endif
}

void release_pages(const Buffer& buffer) { advise(buffer, MADV_DONTNEED); }

bool write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void write_file(const std::string& path, std::string_view bytes) {
  if (!write_fully(open_for_writing(path, O_CREAT | O_TRUNC, path).number(), bytes)) {
    throw system_failure("cannot write", path);
  }
}

void replace_file(const std::string& path, const std::function<void(int)>& write) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    write(open_for_writing(path, 0, path).number());
    return;
  }
  std::error_code failure;
  std::filesystem::path target = std::filesystem::canonical(path, failure);
  if (failure) {
    target = path;
  }
  static std::atomic<unsigned> drafts = 0;
  const TemporaryPath draft(target.parent_path() /
                            formatted(".ptxres-{}-{}.tmp", getpid(), drafts++));
  unlink(draft.path().c_str()); // Left by a killed process that had this id.
  const Descriptor file = open_for_writing(draft.path(), O_CREAT | O_EXCL, path);
  if (exists) {
    fchmod(file.number(), status.st_mode & ACCESSPERMS);
  }
  write(file.number());
  if (fsync(file.number()) != 0 || rename(draft.path().c_str(), target.c_str()) != 0) {
    throw system_failure("cannot write", path);
  }
}

void replace_file(const std::string& path, std::string_view bytes) {
  replace_file(path, [&](int descriptor) {
    if (!write_fully(descriptor, bytes)) {
      throw system_failure("cannot write", path);
    }
  });
}

bool is_same_file(const std::string& left, const std::string& right) {
  std::error_code failure;
  return !left.empty() && std::filesystem::is_regular_file(left, failure) &&
         std::filesystem::equivalent(left, right, failure);
}

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

bool has_extension(std::string_view path, std::string_view extension) {
  return lower_case(file_name(path)).ends_with(extension);
}

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

} // namespace ptxres
