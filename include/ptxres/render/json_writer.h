#pragma once

#include "ptxres/render/output.h"

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxres {

/// Writes JSON as it goes: a report on a large library has too many values to build as a tree.
/// Invalid UTF-8 becomes U+FFFD, and `<` is escaped, so the result can also stand in a web page.
class JsonWriter {
public:
  /// Members down to `indented_depth` get a line each; deeper ones share their parent's.
  explicit JsonWriter(Output& out, int indented_depth = 3, bool escape_markup = false)
      : out_(&out), indented_depth_(indented_depth), escape_markup_(escape_markup) {}

  /// Names the next value, which is then a member of the open object.
  JsonWriter& key(std::string_view name);

  void text(std::string_view value);
  /// Null if empty.
  void text_or_null(std::string_view value) { value.empty() ? null() : text(value); }
  void number(std::optional<std::uint64_t> value);
  void integer(std::optional<std::int64_t> value);
  void real(double value);
  void flag(bool value) { literal(value ? "true" : "false"); }
  void null() { literal("null"); }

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

  /// An array of objects.
  template <typename Range, typename Members>
  void objects(const Range& items, const Members& members) {
    array(items, [&](const auto& item) { object([&] { members(item); }); });
  }

  /// The same for a long array, whose text is made on several threads.
  void many_objects(std::size_t count,
                    const std::function<void(JsonWriter&, std::size_t)>& members);

  template <typename Range> void texts(const Range& items) {
    array(items, [&](std::string_view item) { text(item); });
  }

private:
  void separate();
  void literal(std::string_view spelling);
  void open(char bracket);
  void close(char bracket);

  Output* out_;
  int indented_depth_;
  bool escape_markup_;
  int depth_ = 0;
  bool first_ = true;
  bool after_key_ = false;
};

} // namespace ptxres
