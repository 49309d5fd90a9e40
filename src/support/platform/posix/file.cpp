#include "ptxres/support/platform/file.h"

#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/system.h"

#include <bit>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

void advise(const Buffer& buffer, int advice) {
  if (buffer.mapped) {
    const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const auto start = std::bit_cast<std::uintptr_t>(buffer.bytes.data());
    madvise(std::bit_cast<void*>(start - (start % page)), buffer.bytes.size() + (start % page),
            advice);
  }
}

} // namespace

Descriptor open_for_reading(const std::string& path) {
  return Descriptor(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Descriptor open_for_writing(const std::string& path, Creation creation) {
  constexpr mode_t new_file_mode = 0666;
  const int flags = creation == Creation::never
                        ? 0
                        : O_CREAT | (creation == Creation::exclusive ? O_EXCL : O_TRUNC);
  return Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, new_file_mode));
}

std::optional<std::uint64_t> regular_size(const Descriptor& file) {
  struct stat status{};
  return fstat(file.number(), &status) == 0 && S_ISREG(status.st_mode)
             ? std::optional(static_cast<std::uint64_t>(status.st_size))
             : std::nullopt;
}

std::optional<Buffer> map_file(const Descriptor& file, std::size_t size) {
  void* const pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (pages == MAP_FAILED) {
    return std::nullopt;
  }
  return Buffer{{static_cast<const char*>(pages), size},
                std::shared_ptr<void>(pages, [size](void* start) { munmap(start, size); }),
                true};
}

void prefetch_pages([[maybe_unused]] const Buffer& buffer) {
#ifdef MADV_POPULATE_READ
  advise(buffer, MADV_POPULATE_READ);
#endif
}

void release_pages(const Buffer& buffer) { advise(buffer, MADV_DONTNEED); }

bool is_special_file(const std::string& path) {
  std::error_code failure;
  return fs::exists(path, failure) && !fs::is_regular_file(path, failure);
}

bool flush_to_disk(const Descriptor& file) { return fsync(file.number()) == 0; }

bool is_program(const std::string& path) {
  std::error_code failure;
  return fs::is_regular_file(path, failure) && access(path.c_str(), X_OK) == 0;
}

Screen screen_of(int descriptor) {
  winsize window{};
  return {.is_terminal = isatty(descriptor) == 1,
          .columns = ioctl(descriptor, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0U};
}

bool streams_are_one() {
  struct stat out{};
  struct stat error{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
         out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

std::string make_private_folder() {
  const std::string preferred = environment("TMPDIR");
  const std::string parent = preferred.empty() ? "/tmp" : fs::absolute(preferred).string();
  std::string path = parent + "/ptxres-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw system_failure("cannot create a temporary folder in " + parent);
  }
  return path;
}

} // namespace ptxres
