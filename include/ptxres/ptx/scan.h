#pragma once

#include <cstddef>
#include <string_view>

/// Scans text many bytes at a time. Most of a module is instructions that name only `%registers`
/// and labels, and this is how the parser steps over them without making tokens.
namespace ptxres::ptx {

/// The end of the run of letters, digits, `_` and `$` from `at`.
std::size_t end_of_word(std::string_view text, std::size_t at);

/// Where the run of such bytes that ends `text` starts.
std::size_t start_of_last_word(std::string_view text);

/// How many bytes have no bearing on memory, in a text that starts among instructions and not
/// inside a name. They end at a directive, a block's brace, a comment, a string, a barrier or an
/// `alloca`, after any name but an opcode or one that `is_hidden_from_scan`, or near the text's
/// end.
std::size_t plain_prefix(std::string_view text);

/// Whether the scan would pass over a mention of this name, taking it for a register, a label or a
/// branch. A module that declares such a symbol has to be read token by token.
bool is_hidden_from_scan(std::string_view name);

struct Decimals {
  /// Up to and with the last comma.
  std::size_t bytes = 0;
  std::uint64_t commas = 0;
};

/// The decimal numbers and commas that start `text`, as tables are written. It may stop early.
Decimals leading_decimals(std::string_view text);

/// Steps over bytes that cannot open or close a block, a comment or a string. It may stop early.
std::size_t skip_inert_bytes(std::string_view text, std::size_t at);

} // namespace ptxres::ptx
