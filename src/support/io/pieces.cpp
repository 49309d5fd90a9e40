#include "ptxres/support/io/pieces.h"

#include "ptxres/support/encoding.h"
#include "ptxres/support/error.h"
#include "ptxres/support/format.h"

#include <bit>
#include <memory>
#include <optional>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

namespace ptxres {
namespace {

/// The start of the next stream, from `unread` on; empty if none follows. One file can hold several
/// streams, and a tar that writes to a pipe or a tape fills its last block with zeros.
std::string_view next_stream(std::string_view unread, const Pieces& bytes) {
  do {
    if (const std::size_t start = unread.find_first_not_of('\0'); start != std::string_view::npos) {
      return unread.substr(start);
    }
    unread = bytes();
  } while (!unread.empty());
  return {};
}

class Inflater {
public:
  explicit Inflater(Pieces bytes) : bytes_(std::move(bytes)) {
    constexpr int gzip_window = MAX_WBITS + 16;
    if (inflateInit2(&stream_, gzip_window) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater(Inflater&&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  Inflater& operator=(Inflater&&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::string_view next() {
    stream_.next_out = std::bit_cast<Bytef*>(piece_.data());
    stream_.avail_out = static_cast<uInt>(piece_.size());
    while (stream_.avail_out == piece_.size()) {
      if (is_whole_) {
        unread_ = next_stream(unread_, bytes_);
        if (unread_.empty()) {
          break;
        }
        inflateReset(&stream_);
      } else if (unread_.empty()) {
        unread_ = bytes_();
      }
      stream_.next_in = std::bit_cast<const Bytef*>(unread_.data());
      stream_.avail_in = static_cast<uInt>(unread_.size());
      const int status = inflate(&stream_, Z_NO_FLUSH);
      unread_.remove_prefix(unread_.size() - stream_.avail_in);
      if (status != Z_OK && status != Z_STREAM_END) {
        throw Error(formatted("the gzip data is {} at offset {}",
                              status == Z_BUF_ERROR ? "cut short" : "damaged", stream_.total_in));
      }
      is_whole_ = status == Z_STREAM_END;
    }
    return std::string_view(piece_).substr(0, piece_.size() - stream_.avail_out);
  }

private:
  Pieces bytes_;
  std::string_view unread_;
  z_stream stream_{};
  bool is_whole_ = false;
  std::string piece_ = std::string(65536, '\0');
};

} // namespace

Pieces gunzipped(Pieces bytes) {
  return [inflater = std::make_shared<Inflater>(std::move(bytes))] { return inflater->next(); };
}

Pieces unzstd(Pieces bytes) {
  return
      [bytes = std::move(bytes),
       stream = std::shared_ptr<ZSTD_DStream>(ZSTD_createDStream(), ZSTD_freeDStream),
       piece = std::string(65536, '\0'), unread = std::string_view(), is_whole = false]() mutable {
        ZSTD_outBuffer output{piece.data(), piece.size(), 0};
        while (output.pos == 0) {
          if (is_whole) {
            unread = next_stream(unread, bytes);
            if (unread.empty()) {
              break;
            }
          } else if (unread.empty()) {
            unread = bytes();
          }
          ZSTD_inBuffer input{unread.data(), unread.size(), 0};
          const std::size_t status = ZSTD_decompressStream(stream.get(), &output, &input);
          unread.remove_prefix(input.pos);
          if (ZSTD_isError(status) != 0 || (input.size == 0 && output.pos == 0)) {
            throw Error(input.size == 0
                            ? "the zstd data is cut short"
                            : formatted("the zstd data is damaged: {}", ZSTD_getErrorName(status)));
          }
          is_whole = status == 0;
        }
        return std::string_view(piece).substr(0, output.pos);
      };
}

std::string gunzipped_head(std::string_view head) {
  try {
    return std::string(gunzipped([&] { return std::exchange(head, {}); })());
  } catch (const Error&) {
    return {};
  }
}

Pieces decoded(Pieces bytes) {
  return [bytes = std::move(bytes), decoder = std::optional<Decoder>()]() mutable {
    for (std::string_view piece = bytes(); !piece.empty(); piece = bytes()) {
      if (const std::string_view text = (decoder ? *decoder : decoder.emplace(piece)).decode(piece);
          !text.empty()) {
        return text;
      }
    }
    return std::string_view();
  };
}

Pieces prefixed(std::string first, Pieces rest) {
  return [first = std::move(first), rest = std::move(rest), is_first = true]() mutable {
    return std::exchange(is_first, false) && !first.empty() ? std::string_view(first) : rest();
  };
}

} // namespace ptxres
