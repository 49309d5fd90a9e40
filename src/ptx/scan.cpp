#include "ptxres/ptx/scan.h"

#include "ptxres/ptx/scan_chunks.h"
#include "ptxres/support/text.h"

namespace ptxres::ptx {

std::size_t end_of_word(std::string_view text, std::size_t at) {
  for (; at + chunks::chunk_bytes <= text.size(); at += chunks::chunk_bytes) {
    const chunks::Chunk c = chunks::load(&text[at]);
    if (const auto run = static_cast<std::size_t>(std::countr_one(
            chunks::bits_of(chunks::starts_name(c) | chunks::in_range(c, '0', '9'))));
        run < chunks::chunk_bytes) {
      return at + run;
    }
  }
  while (at < text.size() && is_word(text[at])) {
    ++at;
  }
  return at;
}

std::size_t skip_plain_statements(std::string_view text, std::size_t at) {
  const std::size_t start = at;
#ifdef PTXRES_HAVE_WIDE_SCAN
  at = (__builtin_cpu_supports("avx2") ? find_stop_wide : chunks::find_stop)(text.data(),
                                                                             text.size(), at);
#else
  at = chunks::find_stop(text.data(), text.size(), at);
#endif
  // A name can end at the `;` of its own statement, so that one does not count.
  const auto* const last_end =
      static_cast<const char*>(memrchr(text.data() + start, ';', at - start));
  return last_end == nullptr ? start : static_cast<std::size_t>(last_end + 1 - text.data());
}

bool is_hidden_from_scan(std::string_view name) {
  return name.starts_with('%') || name.starts_with("$L") || name.starts_with("bra");
}

std::size_t skip_inert_bytes(std::string_view text, std::size_t at) {
  for (; at + chunks::chunk_bytes <= text.size(); at += chunks::chunk_bytes) {
    const chunks::Chunk c = chunks::load(&text[at]);
    if (const std::uint64_t stops =
            chunks::bits_of(chunks::needs_lexer(c) | (c == '{') | (c == '}'));
        stops != 0) {
      return at + static_cast<std::size_t>(std::countr_zero(stops));
    }
  }
  return at;
}

} // namespace ptxres::ptx
