#include "ptxres/support/platform/output.h"

#include "ptxres/support/format.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/descriptor.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/text.h"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <optional>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

using Write = std::function<void(const Sink&, Screen)>;

Screen screen_of(int descriptor) {
  winsize window{};
  return {.is_terminal = isatty(descriptor) == 1,
          .columns = ioctl(descriptor, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0U};
}

Descriptor open_for_writing(const std::string& path, int flags, const std::string& shown_path) {
  constexpr mode_t new_file_mode = 0666;
  Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, new_file_mode));
  if (file.number() < 0) {
    throw system_failure("cannot write", shown_path);
  }
  return file;
}

/// The descriptor of this process that `path` leads to, as `/dev/stderr` leads to 2.
std::optional<int> descriptor_named_by(fs::path path) {
  constexpr int most_links = 40;
  std::error_code failure;
  for (int links = 0; links < most_links && fs::is_symlink(path, failure); ++links) {
    if (fs::equivalent(path.parent_path(), "/dev/fd", failure)) {
      return static_cast<int>(parse_number(path.filename().string()).value_or(0));
    }
    path = path.parent_path() / fs::read_symlink(path, failure);
  }
  return std::nullopt;
}

void write_in_place(int descriptor, const std::string& shown_path, const Write& write) {
  bool reader_left = false;
  write(
      [&](std::string_view text) {
        if (!reader_left && !write_fully(descriptor, text)) {
          reader_left = errno == EPIPE;
          if (!reader_left) {
            throw system_failure("cannot write", shown_path);
          }
        }
      },
      screen_of(descriptor));
}

/// A link is followed, and the file keeps its permissions.
void replace_file(const std::string& path, const Write& write) {
  std::error_code failure;
  const fs::path real = fs::canonical(path, failure);
  const fs::path target = failure ? fs::path(path) : real;
  const TemporaryPath draft(target.parent_path() / formatted(".ptxres-{}.tmp", thread_number()));
  unlink(draft.path().c_str()); // Left by a killed process that had this number.
  const Descriptor file = open_for_writing(draft.path(), O_CREAT | O_EXCL, path);
  if (struct stat status{}; stat(path.c_str(), &status) == 0) {
    fchmod(file.number(), status.st_mode & ACCESSPERMS);
  }
  write_in_place(file.number(), path, write);
  if (fsync(file.number()) != 0 || rename(draft.path().c_str(), target.c_str()) != 0) {
    throw system_failure("cannot write", path);
  }
}

} // namespace

Screen error_screen() { return screen_of(STDERR_FILENO); }

void write_error(std::string_view text) { write_fully(STDERR_FILENO, text); }

bool streams_are_one() {
  struct stat out{};
  struct stat error{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
         out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

void write_output(const std::string& path, const Write& write) {
  std::error_code failure;
  if (path == "-") {
    write_in_place(STDOUT_FILENO, "standard output", write);
  } else if (const std::optional<int> descriptor = descriptor_named_by(path)) {
    write_in_place(*descriptor, path, write);
  } else if (fs::exists(path, failure) && !fs::is_regular_file(path, failure)) {
    write_in_place(open_for_writing(path, 0, path).number(), path, write);
  } else {
    replace_file(path, write);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  if (!write_fully(open_for_writing(path, O_CREAT | O_TRUNC, path).number(), bytes)) {
    throw system_failure("cannot write", path);
  }
}

} // namespace ptxres
