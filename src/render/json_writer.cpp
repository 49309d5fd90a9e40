#include "ptxres/render/json_writer.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/parallel.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace ptxres {

void JsonWriter::separate() {
  if (std::exchange(after_key_, false) || depth_ == 0) {
    return;
  }
  constexpr std::string_view line_break = ",\n                ";
  const std::size_t skipped = std::exchange(first_, false) ? 1 : 0;
  if (depth_ <= indented_depth_) {
    *out_ << line_break.substr(skipped, 2 - skipped + (2 * static_cast<std::size_t>(depth_)));
  } else if (skipped == 0) {
    *out_ << ", ";
  }
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  *out_ << '"' << name << "\": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::literal(std::string_view spelling) {
  separate();
  *out_ << spelling;
}

void JsonWriter::text(std::string_view value) {
  separate();
  *out_ << '"';
  const char markup = escape_markup_ ? '<' : '"';
  while (!value.empty()) {
    const auto is_special = [&](char c) {
      return c < ' ' || c > '~' || c == '"' || c == '\\' || c == markup;
    };
    // Whole runs are tested without a branch, which lets the compiler use vectors.
    constexpr std::ptrdiff_t run = 16;
    const auto* special = value.begin();
    for (; value.end() - special >= run; special += run) {
      unsigned char found = 0;
      for (std::ptrdiff_t i = 0; i < run; ++i) {
        const char c = special[i];
        found |= static_cast<unsigned char>(
            static_cast<int>(c < ' ') | static_cast<int>(c > '~') | static_cast<int>(c == '"') |
            static_cast<int>(c == '\\') | static_cast<int>(c == markup));
      }
      if (found != 0) {
        break;
      }
    }
    special = std::find_if(special, value.end(), is_special);
    *out_ << std::string_view(value.begin(), special);
    value = {special, value.end()};
    if (value.empty()) {
      break;
    }
    const std::size_t length = utf8_length(value);
    const auto last = static_cast<unsigned char>(value[std::max<std::size_t>(length, 1) - 1]);
    if (length == 0) {
      *out_ << "\\ufffd";
    } else if (last == '"' || last == '\\') {
      *out_ << '\\' << value.front();
    } else if (length == 1 || (value.front() == '\xC2' && last < 0xA0)) { // Controls, C1 included.
      *out_ << formatted("\\u{:04x}", last);
    } else {
      *out_ << value.substr(0, length);
    }
    value.remove_prefix(std::max<std::size_t>(length, 1));
  }
  *out_ << '"';
}

void JsonWriter::number(std::optional<std::uint64_t> value) {
  std::array<char, 20> digits{};
  value ? literal({digits.begin(), std::to_chars(digits.begin(), digits.end(), *value).ptr})
        : null();
}

void JsonWriter::integer(std::optional<std::int64_t> value) {
  value ? literal(std::to_string(*value)) : null();
}

void JsonWriter::real(double value) {
  const std::string digits = formatted("{}", value);
  literal(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
}

void JsonWriter::many_objects(std::size_t count,
                              const std::function<void(JsonWriter&, std::size_t)>& members) {
  constexpr std::size_t batch = 512;
  const unsigned threads = std::min(available_processors(), 8U);
  open('[');
  // The first batch of each round goes straight out, and the others wait for it.
  std::vector<Output> held(threads);
  for (std::size_t start = 0; start < count; start += batch * threads) {
    parallel_for(std::min<std::size_t>(threads, divide_up(count - start, batch)), threads,
                 [&](std::size_t turn) {
                   JsonWriter part = *this;
                   part.out_ = turn == 0 ? out_ : &held[turn];
                   part.first_ = start == 0 && turn == 0;
                   for (std::size_t i = start + (turn * batch);
                        i < std::min(count, start + ((turn + 1) * batch)); ++i) {
                     part.object([&] { members(part, i); });
                   }
                 });
    for (Output& text : held) {
      text.move_to(*out_);
    }
  }
  first_ = count == 0;
  close(']');
}

void JsonWriter::open(char bracket) {
  separate();
  *out_ << bracket;
  ++depth_;
  first_ = true;
}

void JsonWriter::close(char bracket) {
  if (!std::exchange(first_, false) && depth_ <= indented_depth_) {
    *out_ << '\n' << std::string(2 * static_cast<std::size_t>(depth_ - 1), ' ');
  }
  *out_ << bracket;
  if (--depth_ == 0) {
    *out_ << '\n';
  }
}

} // namespace ptxres
