#pragma once

#include "ptxres/support/io/output.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxres {

/// Writes JSON as it goes: a report on a large library has too many values to build as a tree.
/// Invalid UTF-8 becomes U+FFFD.
class JsonWriter {
public:
  /// Members down to `indented_depth`  get a line each; deeper ones share their
  /// parent's. With `escape_markup`, `<` is escaped, so that the result can stand in a web page.
  explicit JsonWriter(Output& out, std::size_t indented_depth = 3, bool escape_markup = false)
      : out_(&out), indented_depth_(indented_depth), escape_markup_(escape_markup) {}

  /// Names the next value, which is then a member of the open object. Nothing in `name` is escaped.
  JsonWriter& key(std::string_view name);
  void text(std::string_view value);
  /// Null if empty.
  void text_or_null(std::string_view value) { value.empty() ? null() : text(value); }
  void number(std::uint64_t value);
  void number(std::optional<std::uint64_t> value) { value ? number(*value) : null(); }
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

  template <typename Range> void texts(const Range& items) {
    array(items, [&](std::string_view item) { text(item); });
  }

private:
  /// Writes the comma and the space or line break that are due.
  void start_token();
  void break_line();
  void literal(std::string_view spelling);

  void open(char bracket);
  void close(char bracket);

  Output* out_;
  std::size_t indented_depth_;
  bool escape_markup_;
  std::size_t depth_ = 0;
  /// What was written last.
  enum class After : std::uint8_t { key, bracket, value } after_ = After::key;
};

} // namespace ptxres
