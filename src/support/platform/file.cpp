#include "ptxres/support/platform/file.h"

#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/path.h"
#include "ptxres/support/platform/system.h"

#include <cerrno>
#include <filesystem>
#include <unistd.h>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t piece_bytes = 65536;

} // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open_for_reading(path_)) {
  if (descriptor_.number() < 0) {
    throw system_failure("cannot open", input_name(path_));
  }
  size_ = path_ == "-" ? std::nullopt : regular_size(descriptor_);
}

std::string_view InputFile::head() {
  if (!head_) {
    head_.emplace(size_ && *size_ != 0 ? std::min(*size_, piece_bytes) : piece_bytes, '\0');
    head_->resize(fill(*head_));
  }
  return *head_;
}

std::size_t InputFile::fill(std::string& buffer) {
  if (content_) {
    const std::size_t copied = content_->bytes.copy(buffer.data(), buffer.size(), content_read_);
    content_read_ += copied;
    return copied;
  }
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count =
        read(descriptor_.number(), &buffer[filled], call_size(buffer.size() - filled));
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
  if (content_) {
    return *content_;
  }
  if (size_ > piece_bytes) {
    if (std::optional<Buffer> mapped = map_file(descriptor_, *size_)) {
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
  take(next_piece());
  for (std::string_view piece = next_piece(); !piece.empty(); piece = next_piece()) {
    take(piece);
  }
}

std::string_view InputFile::next_piece() {
  if (!piece_) {
    piece_.emplace();
    return head();
  }
  piece_->resize(size_ == head().size() ? 0 : piece_bytes);
  piece_->resize(fill(*piece_));
  return *piece_;
}

Buffer read_file(const std::string& path) { return InputFile(path).read_all(); }

bool is_same_file(const std::string& left, const std::string& right) {
  const auto place = [](const std::string& path) {
    std::error_code failure;
    return fs::weakly_canonical(fs::absolute(path == "-" ? "/dev/stdin" : path, failure), failure);
  };
  if (left.empty() || right.empty()) {
    return false;
  }
  std::error_code failure;
  const fs::path first = place(left);
  return fs::exists(first, failure)
             ? fs::is_regular_file(first, failure) && fs::equivalent(first, place(right), failure)
             : !first.empty() && first == place(right);
}

std::string current_folder() {
  std::error_code failure;
  return fs::current_path(failure).generic_string();
}

} // namespace ptxres
