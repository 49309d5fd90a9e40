#include "ptxres/support/io/container.h"

#include "ptxres/support/byte_view.h"
#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <cerrno>
#include <utility>

namespace ptxres {
namespace {

constexpr std::string_view zip_member_magic = "PK\3\4";
constexpr std::size_t piece_bytes = 65536;
constexpr std::size_t tar_header_bytes = 512;

bool is_zip(std::string_view head) { return starts_with_any(head, {zip_member_magic, "PK\5\6"}); }

/// The file that a zip's directory lists after `previous`, or first if that is empty. The library
/// does not name a member whose own header is damaged.
std::string_view listed_after(std::string_view zip, std::string_view previous) {
  constexpr std::string_view record_magic = "PK\1\2";
  constexpr std::size_t name_length_field = 28;
  constexpr std::size_t record_bytes = 46;
  const ByteView bytes(zip);
  bool is_next = previous.empty();
  for (std::size_t at = zip.find(record_magic);
       at < zip.size() - std::min(zip.size(), record_bytes); at = zip.find(record_magic, at + 1)) {
    const std::string_view name = zip.substr(at + record_bytes, bytes.u16(at + name_length_field));
    if (is_next && !name.ends_with('/')) {
      return name;
    }
    is_next |= name == previous;
  }
  return {};
}

/// Whether the last end record puts its directory earlier than it is, as when one zip was appended
/// to another. The library then reads only the last.
bool is_several_zips(std::string_view zip) {
  constexpr std::size_t record_bytes = 22;
  constexpr std::size_t locator_bytes = 20;
  const std::size_t at = zip.rfind("PK\5\6");
  if (at == std::string_view::npos || at < locator_bytes || zip.size() - at < record_bytes ||
      zip.substr(at - locator_bytes).starts_with("PK\6\7")) { // Zip64 keeps its sizes elsewhere.
    return false;
  }
  const ByteView record(zip.substr(at));
  const std::uint64_t directory_end = std::uint64_t{record.u32(12)} + record.u32(16);
  return directory_end < at && zip.substr(at - directory_end).starts_with(zip_member_magic);
}

/// The oldest kind has no magic, but every kind starts with a header that holds its own checksum.
bool is_tar(std::string_view head) {
  constexpr std::size_t field = 148;
  constexpr std::size_t field_bytes = 8;
  if (head.size() < tar_header_bytes || !contains(head.substr(0, tar_header_bytes), {"\0", 1})) {
    return false;
  }
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < tar_header_bytes; ++at) {
    sum += static_cast<unsigned char>(at >= field && at < field + field_bytes ? ' ' : head[at]);
  }
  return head.substr(257).starts_with("ustar") ||
         parse_number(trim(before(head.substr(field, field_bytes), {"\0", 1})), 8) == sum;
}

/// pzstd starts with a frame that a reader skips.
bool is_compressed(std::string_view head) {
  return starts_with_any(head, {gzip_magic, zstd_magic, "P*M\x18"});
}

/// Throws as soon as it has grown too far for what it has read.
Pieces inflated_within_limit(const Buffer& file) {
  const auto rest = std::make_shared<std::string_view>(file.bytes);
  const Pieces stored = [rest] {
    const std::string_view piece = rest->substr(0, piece_bytes);
    rest->remove_prefix(piece.size());
    return piece;
  };
  return [rest, size = file.bytes.size(), total = std::uint64_t{0},
          inflated =
              file.bytes.starts_with(gzip_magic) ? gunzipped(stored) : unzstd(stored)]() mutable {
    const std::string_view piece = inflated();
    if (total += piece.size(); total > limits::inflated_bytes_from(size - rest->size())) {
      throw Error(formatted("it inflates to more than {} times its size", limits::container_ratio));
    }
    return piece;
  };
}

/// Reading on past an end marker finds a second archive, or the members after a zeroed header.
int support_tar(archive* reader) {
  archive_read_support_format_tar(reader);
  return archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
}

/// The library's own gzip reader does not verify checksums, so it is given inflated bytes.
la_ssize_t give_piece(archive* reader, void* stream, const void** piece) {
  try {
    const std::string_view next = (*static_cast<Pieces*>(stream))();
    *piece = next.data();
    return static_cast<la_ssize_t>(next.size());
  } catch (const std::exception& error) {
    archive_set_error(reader, EINVAL, "%s", error.what());
    return ARCHIVE_FATAL;
  }
}

} // namespace

bool is_container(std::string_view head) {
  return is_zip(head) || is_tar(head) || is_compressed(head);
}

void ContainerReader::fail(const std::string& where) {
  state_ = State::damaged;
  const char* const cause = archive_error_string(archive_.get());
  throw Error(formatted("the container is damaged {}{}{}", where, cause == nullptr ? "" : ": ",
                        trim(cause == nullptr ? "" : cause)));
}

void ContainerReader::open_library(int (*support_format)(archive*)) {
  use_utf8_file_names();
  archive_.reset(archive_read_new(), archive_read_free);
  support_format(archive_.get());
  const std::string_view bytes = file_.bytes.substr(start_);
  if ((stream_
           ? archive_read_open(archive_.get(), &stream_, nullptr, give_piece, nullptr)
           : archive_read_open_memory(archive_.get(), bytes.data(), bytes.size())) != ARCHIVE_OK) {
    fail(formatted("at offset {}", start_));
  }
  state_ = State::reading;
}

void ContainerReader::open() {
  state_ = State::ended;
  if (is_zip(file_.bytes) || is_tar(file_.bytes)) {
    open_library(is_zip(file_.bytes) ? archive_read_support_format_zip : support_tar);
    return;
  }
  Pieces inflated = inflated_within_limit(file_);
  std::string head;
  for (bool has_more = true; has_more && head.size() < tar_header_bytes;) {
    const std::string_view piece = inflated();
    head += piece;
    has_more = !piece.empty();
  }
  stream_ = prefixed(head, std::move(inflated));
  if (is_tar(head)) {
    open_library(support_tar);
  } else {
    state_ = State::lone_file;
  }
}

/// Each member of a zip stands alone, so reading can start again at the next one's signature.
void ContainerReader::resume_zip() {
  state_ = State::ended;
  // If no member could be read, the damage may be in the directory at the end.
  const bool starts_over = !std::exchange(has_resumed_, true) && latest_name_.empty();
  start_ = is_zip(file_.bytes) ? file_.bytes.find(zip_member_magic,
                                                  starts_over ? 0 : std::max(position_, start_ + 1))
                               : std::string_view::npos;
  if (start_ != std::string_view::npos) {
    open_library(archive_read_support_format_zip_streamable);
  }
}

std::optional<ContainerReader::Entry> ContainerReader::next_entry() {
  if (state_ == State::unopened) {
    open();
    if (state_ == State::lone_file) {
      return Entry();
    }
  } else if (state_ == State::damaged) {
    resume_zip();
  }
  while (state_ == State::reading) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    position_ = start_ + static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
    if (status == ARCHIVE_EOF) {
      state_ = State::ended;
      while (stream_ && !stream_().empty()) { // The checksum comes last.
      }
      if (is_zip(file_.bytes) && !has_resumed_ && is_several_zips(file_.bytes)) {
        throw Error("it is several zips in a row, and only the last was read; give each as a file");
      }
      if (!is_zip(file_.bytes) &&
          archive_read_header_position(archive_.get()) == archive_filter_bytes(archive_.get(), 0)) {
        throw Error("the tar has no end marker, so it may be cut short after " + latest_name_);
      }
    } else if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      ++position_;
      const std::string_view next =
          is_zip(file_.bytes) && !has_resumed_ ? listed_after(file_.bytes, latest_name_) : "";
      fail(latest_name_.empty()
               ? std::string(trim(formatted("in its directory or its first member {}", next)))
           : next.empty() ? "in or after its member " + latest_name_
                          : formatted("at the start of its member {}", next));
    } else if (archive_entry_filetype(entry) == AE_IFREG &&
               archive_entry_hardlink(entry) == nullptr) {
      const char* const name = archive_entry_pathname(entry);
      latest_name_ = name != nullptr && *name != '\0' ? name : formatted("(offset {})", position_);
      return Entry{latest_name_, static_cast<std::uint64_t>(archive_entry_size(entry))};
    }
  }
  return std::nullopt;
}

std::string_view ContainerReader::next_piece() {
  if (bytes_since_release_ += piece_bytes; bytes_since_release_ > limits::small_member_bytes) {
    bytes_since_release_ = 0;
    release_pages(file_);
  }
  if (state_ == State::lone_file) {
    return stream_();
  }
  piece_.resize(piece_bytes);
  const la_ssize_t count = archive_read_data(archive_.get(), piece_.data(), piece_.size());
  if (count < 0) {
    fail(stream_ || is_tar(file_.bytes) ? "from this member on" : "in this member");
  }
  return std::string_view(piece_).substr(0, static_cast<std::size_t>(count));
}

} // namespace ptxres
