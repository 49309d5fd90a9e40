#pragma once

#include "ptxres/render/output.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace ptxres {

/// Writes JSON as it goes: a report on a large library has too many values to build as a tree.
/// Invalid UTF-8 becomes U+FFFD.
class JsonWriter {
public:
  /// Members down to `indented_depth`, which is at most 7, get a line each; deeper ones share their
  /// parent's. With `escape_markup`, `<` is escaped, so that the result can stand in a web page.
  explicit JsonWriter(Output& out, std::size_t indented_depth = 3, bool escape_markup = false)
      : out_(&out), indented_depth_(indented_depth), escape_markup_(escape_markup) {}

  /// Names the next value, which is then a member of the open object. Nothing in `name` is escaped.
  [[gnu::always_inline]] JsonWriter& key(std::string_view name) {
    out_->keep(put(put(put(start_token(name.size() + 4), "\""), name), "\": "));
    pending_ = {pending_.data(), 0};
    return *this;
  }
  void text(std::string_view value);
  /// Null if empty.
  void text_or_null(std::string_view value) { value.empty() ? null() : text(value); }
  void number(std::uint64_t value);
  [[gnu::always_inline]] void number(std::optional<std::uint64_t> value) {
    value ? number(*value) : null();
  }
  void integer(std::optional<std::int64_t> value);
  void real(double value);
  /// A key that comes from an input.
  JsonWriter& escaped_key(std::string_view name);
  void flag(bool value);
  void null();

  template <typename Members> void object(const Members& members) {
    open('{');
    members();
    close('}');
  }
  template <typename Range, typename Write> void array(const Range& items, const Write& write) {
    open('[');
    for (const auto& item : items) {
      write(item);
    }
    close(']');
  }
  /// An object made from the value, or null if there is none.
  template <typename Value, typename Members>
  void object_or_null(const std::optional<Value>& value, const Members& members) {
    value ? object([&] { members(*value); }) : null();
  }
  /// An array of objects.
  template <typename Range, typename Members>
  void objects(const Range& items, const Members& members) {
    array(items, [&](const auto& item) { object([&] { members(item); }); });
  }
  /// The same for a long array, whose text is made on up to `jobs` threads.
  void many_objects(std::size_t count, unsigned jobs,
                    const std::function<void(JsonWriter&, std::size_t)>& members);
  template <typename Range> void texts(const Range& items) {
    array(items, [&](std::string_view item) { text(item); });
  }

private:
  /// Separators are copied whole and then cut to length, which takes no branch.
  static constexpr std::size_t separator_room = 16;
  static constexpr std::string_view line_break = ",\n               ";
  static constexpr std::string_view comma = ",                ";

  [[gnu::always_inline]] static char* put(char* at, std::string_view piece) {
    std::char_traits<char>::copy(at, piece.data(), piece.size());
    return at + piece.size();
  }
  /// Writes the separator that is due, and returns room for `bytes` more.
  [[gnu::always_inline]] char* start_token(std::size_t bytes) {
    char* const at = out_->room_for(separator_room + bytes);
    put(at, {pending_.data(), separator_room});
    return at + pending_.size();
  }
  void end_value(const char* end);
  void set_depth(std::size_t depth);
  void literal(std::string_view spelling);

  void open(char bracket);
  void close(char bracket);

  Output* out_;
  std::size_t indented_depth_;
  bool escape_markup_;
  std::size_t depth_ = 0;
  /// What stands between two members at this depth, and what is due before the next token.
  std::string_view between_ = comma.substr(0, 0);
  std::string_view pending_ = between_;
};

} // namespace ptxres
