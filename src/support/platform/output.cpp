#include "ptxres/support/platform/output.h"

#include "ptxres/support/format.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/descriptor.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/system.h"
#include "ptxres/support/text.h"

#include <cerrno>
#include <filesystem>
#include <optional>
#include <unistd.h>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

using Write = std::function<void(const Sink&, Screen)>;

Descriptor opened(const std::string& path, Creation creation, const std::string& shown_path) {
  Descriptor file = open_for_writing(path, creation);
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
          reader_left = errno == EPIPE ||
                        (conventions().has_backslash_paths && errno == EINVAL); // Windows has both.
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
  const TemporaryPath draft(
      (target.parent_path() / formatted(".ptxres-{}.tmp", thread_number())).string());
  fs::remove(draft.path(), failure); // Left by a killed process that had this number.
  {                                  // Windows renames no open file.
    const Descriptor file = opened(draft.path(), Creation::exclusive, path);
    if (const fs::file_status status = fs::status(target, failure); !failure) {
      fs::permissions(draft.path(), status.permissions() & fs::perms::all, failure);
    }
    write_in_place(file.number(), path, write);
    if (!flush_to_disk(file)) {
      throw system_failure("cannot write", path);
    }
  }
  if (fs::rename(draft.path(), target, failure); failure) {
    throw Error("cannot write: " + failure.message(), {.file = path});
  }
}

} // namespace

Screen error_screen() { return screen_of(STDERR_FILENO); }

void write_error(std::string_view text) { write_fully(STDERR_FILENO, text); }

void write_output(const std::string& path, const Write& write) {
  if (path == "-") {
    write_in_place(STDOUT_FILENO, "standard output", write);
  } else if (const std::optional<int> descriptor = descriptor_named_by(path)) {
    write_in_place(*descriptor, path, write);
  } else if (is_special_file(path)) {
    write_in_place(opened(path, Creation::never, path).number(), path, write);
  } else {
    replace_file(path, write);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  if (!write_fully(opened(path, Creation::truncating, path).number(), bytes)) {
    throw system_failure("cannot write", path);
  }
}

} // namespace ptxres
