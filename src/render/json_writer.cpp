#include "ptxres/render/json_writer.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/chunk.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/parallel.h"

#include <charconv>
#include <string>
#include <vector>

namespace ptxres {
namespace {

/// Whether the text is printable ASCII with no quote, backslash or `markup`.
bool is_plain(std::string_view text, char markup) {
  using chunks::chunk_bytes;
  if (text.size() < chunk_bytes) {
    return std::ranges::all_of(
        text, [&](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != markup; });
  }
  const auto special = [&](std::size_t at) {
    const chunks::Chunk c = chunks::load(&text[at]);
    return ~chunks::in_range(c, ' ', '~') | (c == '"') | (c == '\\') |
           (c == static_cast<unsigned char>(markup));
  };
  chunks::Test found = special(text.size() - chunk_bytes);
  for (std::size_t at = 0; at + chunk_bytes < text.size(); at += chunk_bytes) {
    found |= special(at);
  }
  return chunks::bits_of(found) == 0;
}

std::string escaped(std::string_view text, char markup) {
  std::string result;
  while (!text.empty()) {
    const auto [sequence, code] = first_character(text);
    if (!code) {
      result += "\\ufffd";
    } else if (code == U'"' || code == U'\\') {
      result.append("\\").append(sequence);
    } else if (code < U'\u00A0' && !is_plain(sequence, markup)) {
      result += formatted("\\u{:04x}", static_cast<unsigned>(*code)); // Markup and controls.
    } else {
      result += sequence;
    }
    text.remove_prefix(sequence.size());
  }
  return result;
}

} // namespace

void JsonWriter::end_value(const char* end) {
  out_->keep(end);
  pending_ = between_;
}

[[gnu::always_inline]] inline void JsonWriter::literal(std::string_view spelling) {
  end_value(put(start_token(spelling.size()), spelling));
}

void JsonWriter::flag(bool value) { value ? literal("true") : literal("false"); }

void JsonWriter::null() { literal("null"); }

void JsonWriter::text(std::string_view value) {
  const char markup = escape_markup_ ? '<' : '"';
  const auto quote = [&](std::string_view content) {
    end_value(put(put(put(start_token(content.size() + 2), "\""), content), "\""));
  };
  is_plain(value, markup) ? quote(value) : quote(escaped(value, markup));
}

JsonWriter& JsonWriter::escaped_key(std::string_view name) {
  return key(escaped(name, escape_markup_ ? '<' : '"'));
}

void JsonWriter::number(std::uint64_t value) {
  constexpr std::size_t most_digits = 20;
  char* const at = start_token(most_digits);
  end_value(std::to_chars(at, at + most_digits, value).ptr);
}

void JsonWriter::integer(std::optional<std::int64_t> value) {
  value ? literal(std::to_string(*value)) : null();
}

void JsonWriter::real(double value) {
  const std::string digits = formatted("{}", value);
  literal(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

void JsonWriter::many_objects(std::size_t count, unsigned jobs,
                              const std::function<void(JsonWriter&, std::size_t)>& members) {
  constexpr std::size_t batch = 512;
  const unsigned threads = std::min(jobs, 8U);
  open('[');
  // The first batch of each round goes straight out, and the others wait for it.
  std::vector<Output> held(threads);
  for (std::size_t start = 0; start < count; start += batch * threads) {
    parallel_for(std::min<std::size_t>(threads, divide_up(count - start, batch)), threads,
                 [&](std::size_t turn) {
                   JsonWriter part = *this;
                   if (turn != 0) {
                     part.out_ = &held[turn];
                     part.pending_ = between_;
                   }
                   const std::size_t first = start + (turn * batch);
                   for (std::size_t i = first; i < std::min(count, first + batch); ++i) {
                     part.object([&] { members(part, i); });
                   }
                 });
    for (Output& text : held) {
      text.move_to(*out_);
    }
    pending_ = between_;
  }
  close(']');
}

void JsonWriter::set_depth(std::size_t depth) {
  depth_ = depth;
  between_ = depth == 0                 ? comma.substr(0, 0)
             : depth <= indented_depth_ ? line_break.substr(0, 2 + (2 * depth))
                                        : comma.substr(0, 2);
}

void JsonWriter::open(char bracket) {
  out_->keep(put(start_token(1), {&bracket, 1}));
  set_depth(depth_ + 1);
  pending_ = depth_ <= indented_depth_ ? between_.substr(1) : between_.substr(0, 0);
}

void JsonWriter::close(char bracket) {
  const bool has_own_line = depth_ <= indented_depth_ && pending_.size() == between_.size();
  set_depth(depth_ - 1);
  pending_ = line_break.substr(1, has_own_line ? 1 + (2 * depth_) : 0);
  literal({&bracket, 1});
  if (depth_ == 0) {
    *out_ << '\n';
  }
}

} // namespace ptxres
