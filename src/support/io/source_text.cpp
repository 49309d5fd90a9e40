#include "ptxres/support/io/source_text.h"

#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/platform/file.h"

#include <algorithm>

namespace ptxres {
namespace {

/// Small enough that a block's line ends fit one byte, which lets the count vectorise well.
constexpr std::size_t block_bytes = 240;

/// Counts among the first `size` bytes, but reads the whole block, which takes no branch.
std::uint32_t line_ends_in(const char* block, std::uint8_t size = block_bytes) {
  std::uint8_t count = 0;
#pragma GCC unroll 16
  for (std::uint8_t i = 0; i < block_bytes; ++i) {
    count = static_cast<std::uint8_t>(
        count + (static_cast<int>(block[i] == '\n') & static_cast<int>(i < size)));
  }
  return count;
}

/// CRLF needs no copy, since CR is white space. Only a file that starts with lone CRs does.
bool has_lone_carriage_returns(std::string_view text) {
  constexpr std::size_t examined_bytes = 4096;
  const std::size_t at = text.substr(0, examined_bytes).find('\r');
  const std::size_t next = text.find_first_not_of('\r', at);
  return at != std::string_view::npos && (next == std::string_view::npos || text[next] != '\n');
}

std::string with_line_feeds(std::string_view text) {
  std::string converted(text);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && !text.substr(i).starts_with("\r\n")) {
      converted[i] = '\n';
    }
  }
  return converted;
}

std::string blank_tabs(std::string_view text) {
  std::string blanked(text);
  std::ranges::replace(blanked, '\t', ' ');
  return printable(blanked);
}

} // namespace

SourceText::SourceText(std::string name, const Buffer& bytes) : name_(std::move(name)) {
  Decoder decoder(bytes.bytes);
  if (decoder.is_utf16() && bytes.bytes.size() > limits::buffered_bytes / 2) {
    throw Error("too large to decode from UTF-16; save it as UTF-8", {.file = name_});
  }
  const std::string_view decoded = decoder.decode(bytes.bytes);
  buffer_ = decoder.is_utf16() ? buffer_of(std::string(decoded)) : bytes.part(decoded);
  if (text().size() > limits::ptx_bytes) {
    return; // Every reader refuses this much, so none of it is touched.
  }
  if (has_lone_carriage_returns(text())) {
    buffer_ = buffer_of(with_line_feeds(text()));
  }
  // NULs end embedded PTX, and Ctrl-Z ends files from DOS tools.
  constexpr std::string_view end_marks("\0\x1A\r\n", 4);
  const std::size_t tail = text().find_last_not_of(end_marks) + 1;
  buffer_.bytes = text().substr(0, text().find_first_of(end_marks.substr(0, 2), tail));
  prefetch_pages(buffer_);
  lines_before_block_.reserve((text().size() / block_bytes) + 1);
}

void SourceText::index_lines(std::size_t offset) const {
  while (lines_before_block_.size() <= offset / block_bytes) {
    const char* const block = &text()[(lines_before_block_.size() - 1) * block_bytes];
    lines_before_block_.push_back(lines_before_block_.back() + line_ends_in(block, block_bytes));
  }
}

std::uint32_t SourceText::line_of(std::size_t offset) const {
  const std::size_t block = offset / block_bytes;
  index_lines(offset);
  const std::string_view rest = text().substr(block * block_bytes);
  const auto size = static_cast<std::uint8_t>(offset % block_bytes);
  return 1 + lines_before_block_[block] +
         (rest.size() >= block_bytes
              ? line_ends_in(rest.data(), size)
              : static_cast<std::uint32_t>(std::ranges::count(rest.substr(0, size), '\n')));
}

Error SourceText::error_at(std::size_t offset, const std::string& message) const {
  constexpr std::size_t context_bytes = 36;
  offset = std::min(offset, text().size());
  const std::size_t start = offset == 0 ? 0 : text().rfind('\n', offset - 1) + 1;
  const std::string_view left = text().substr(start, offset - start);
  std::string_view right = text().substr(offset, (2 * context_bytes) + 1);
  right = right.substr(0, right.find_first_of("\r\n"));

  const std::size_t shown_left = std::min(left.size(), context_bytes);
  const std::size_t shown_right = (2 * context_bytes) - shown_left;
  const std::string lead =
      (left.size() > shown_left ? "..." : "") + blank_tabs(left.substr(left.size() - shown_left));
  const std::string excerpt =
      formatted("{}{}{}\n{}^", lead, blank_tabs(right.substr(0, shown_right)),
                right.size() > shown_right ? "..." : "", std::string(display_width(lead), ' '));
  return Error(message, {name_, line_of(offset), static_cast<std::uint32_t>(left.size() + 1)},
               excerpt);
}

std::size_t SourceText::offset_of(std::size_t line, std::size_t column) const {
  std::size_t start = 0;
  for (; line > 1 && start < text().size(); --line) {
    start = std::min(text().find('\n', start), text().size() - 1) + 1;
  }
  return std::min(start + std::max<std::size_t>(column, 1) - 1, text().size());
}

} // namespace ptxres
