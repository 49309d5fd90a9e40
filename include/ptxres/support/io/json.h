#pragma once

#include "ptxres/support/error.h"
#include "ptxres/support/io/source_text.h"

#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

/// A JSON value that knows its place in the document, for errors. A missing or null member reads as
/// absent, and a value of the wrong type throws. It lasts no longer than its parent.
class JsonNode {
public:
  JsonNode(const nlohmann::json* value, const JsonNode* parent, std::string_view key,
           std::size_t index = 0);

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_text() const;

  JsonNode operator[](std::string_view key) const&;
  [[nodiscard]] JsonNode at(std::size_t index) const&;
  /// A child of a temporary could outlive it, so give the parent a name first.
  JsonNode operator[](std::string_view key) const&& = delete;
  [[nodiscard]] JsonNode at(std::size_t index) const&& = delete;
  /// An object's numbers, flags and strings, each as text.
  [[nodiscard]] std::map<std::string, std::string, std::less<>> scalars() const;
  /// Visits an array's elements.
  void each(const std::function<void(const JsonNode&)>& visit) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::optional<std::uint64_t> number() const;
  [[nodiscard]] double real() const;
  /// The index of its text in `names`.
  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> names) const;

  /// "`.kernels[3].name` must be `wanted`".
  [[nodiscard]] Error fault(const std::string& wanted) const;

private:
  [[nodiscard]] bool holds(bool is_right_type, const char* wanted) const;

  const nlohmann::json* value_;
  const JsonNode* parent_;
  std::string_view key_;
  std::size_t index_;
};

using JsonVisitor = std::function<void(const JsonNode&)>;

/// As a tree, JSON takes eight times its size, so a long array need not be kept.
struct JsonReader {
  /// For members of the root that are arrays: takes each element as soon as it is whole. The root
  /// then holds an empty array.
  std::map<std::string, JsonVisitor, std::less<>> elements;
  /// Called last, but its errors come before those of `elements`.
  JsonVisitor root;
};

/// Throws a located error if the text is not JSON, or is past a limit.
void read_json(const SourceText& source, const JsonReader& reader);

/// The same for a text of any length that `next_piece` gives bit by bit, and then empty.
void read_json(const std::string& name, const std::function<std::string_view()>& next_piece,
               const JsonReader& reader);

} // namespace ptxres
