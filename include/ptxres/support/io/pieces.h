#pragma once

#include <functional>
#include <string>
#include <string_view>

/// Content of any length, read a piece at a time.
namespace ptxres {

/// Gives the next piece, which lasts until the next call, or an empty one at the end.
using Pieces = std::function<std::string_view()>;

inline constexpr std::string_view gzip_magic = "\x1F\x8B";
inline constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";

/// The content of a compressed file. Reading it throws if the file is damaged or cut short.
Pieces gunzipped(Pieces bytes);
Pieces unzstd(Pieces bytes);

/// The start of the content of a gzip file that starts with `head`; empty if it is damaged.
std::string gunzipped_head(std::string_view head);

/// As UTF-8, from a file as people save it.
Pieces decoded(Pieces bytes);

/// `first`, and then the rest.
Pieces prefixed(std::string first, Pieces rest);

} // namespace ptxres
