#include "ptxres/support/io/json.h"

#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <exception>
#include <nlohmann/json.hpp>

namespace ptxres {
namespace {

using Json = nlohmann::json;
using ErrorAt = std::function<Error(std::size_t offset, const std::string& message)>;

/// The text that the parser has yet to take.
struct Feed {
  std::function<std::string_view()> next_piece;
  std::string_view piece;
  std::size_t taken = 0;
};

/// The parser's view of a `Feed`. Any two are equal once the feed is empty.
struct FeedIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return feed->piece.front(); }
  FeedIterator& operator++() {
    feed->piece.remove_prefix(1);
    ++feed->taken;
    return *this;
  }
  bool operator==(const FeedIterator& /*end*/) const {
    return feed->piece.empty() && (feed->piece = feed->next_piece()).empty();
  }

  Feed* feed;
};

/// Builds the tree from the parser's events, and hands over the elements that the reader wants.
class TreeBuilder {
public:
  TreeBuilder(const JsonReader& reader, const Feed& feed, const ErrorAt& error_at)
      : reader_(&reader), feed_(&feed), error_at_(&error_at) {}

  bool null() { return add_scalar(nullptr); }
  bool boolean(bool value) { return add_scalar(value); }
  bool number_integer(std::int64_t value) { return add_scalar(value); }
  bool number_unsigned(std::uint64_t value) { return add_scalar(value); }
  bool number_float(double value, const std::string& /*text*/) { return add_scalar(value); }
  bool string(std::string& value) { return add_scalar(value); }
  bool binary(Json::binary_t& /*value*/) { return add_scalar(nullptr); }
  bool key(std::string& name) {
    (open_.size() == 1 ? root_key_ : key_) = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) {
    const std::string_view cause = after(error.what(), contains(error.what(), ": ") ? ": " : "] ");
    throw(*error_at_)(position - 1, formatted("not valid JSON: {}", before(cause, "; last read")));
  }

  void finish() const {
    reader_->root(JsonNode(&root_, nullptr, {}));
    if (element_failure_) {
      std::rethrow_exception(element_failure_);
    }
  }

private:
  [[noreturn]] void refuse(const std::string& message) const {
    throw(*error_at_)(feed_->taken - 1, message);
  }

  Json& add(Json value) {
    if (++(visitor_ != nullptr && open_.size() > 2 ? element_values_ : other_values_) >
        limits::json_values) {
      refuse(formatted("JSON of more than {} values", limits::json_values));
    }
    if (open_.empty()) {
      return root_ = std::move(value);
    }
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : parent[open_.size() == 1 ? root_key_ : key_] = std::move(value);
  }

  bool add_scalar(Json value) {
    add(std::move(value));
    return hand_over();
  }

  bool open(Json container) {
    if (open_.size() >= limits::nesting_depth) {
      refuse(formatted("JSON nested more than {} deep", limits::nesting_depth));
    }
    open_.push_back(&add(std::move(container)));
    if (open_.size() == 2 && open_.back()->is_array()) {
      const auto wanted = reader_->elements.find(root_key_);
      visitor_ = wanted == reader_->elements.end() ? nullptr : &wanted->second;
      index_ = 0;
    }
    return true;
  }

  bool close() {
    open_.pop_back();
    visitor_ = open_.size() < 2 ? nullptr : visitor_;
    return hand_over();
  }

  /// Called when a value is whole.
  bool hand_over() {
    if (visitor_ == nullptr || open_.size() != 2) {
      return true;
    }
    Json& array = *open_.back();
    if (!element_failure_) {
      try {
        const JsonNode root(&root_, nullptr, {});
        const JsonNode parent(&array, &root, root_key_);
        (*visitor_)(JsonNode(&array.back(), &parent, {}, index_++));
      } catch (const Error&) {
        element_failure_ = std::current_exception();
      }
    }
    array.clear();
    element_values_ = 0;
    return true;
  }

  const JsonReader* reader_;
  const Feed* feed_;
  const ErrorAt* error_at_;
  Json root_;
  std::vector<Json*> open_;
  std::string root_key_;
  std::string key_;
  /// Set inside an array whose elements are handed over.
  const JsonVisitor* visitor_ = nullptr;
  std::size_t index_ = 0;
  std::exception_ptr element_failure_;
  std::size_t element_values_ = 0;
  std::size_t other_values_ = 0;
};

void parse(Feed feed, const ErrorAt& error_at, const JsonReader& reader) {
  TreeBuilder builder(reader, feed, error_at);
  Json::sax_parse(FeedIterator{&feed}, FeedIterator{&feed}, &builder);
  builder.finish();
}

} // namespace

JsonNode::JsonNode(const Json* value, const JsonNode* parent, std::string_view key,
                   std::size_t index)
    : value_(value != nullptr && value->is_null() ? nullptr : value), parent_(parent), key_(key),
      index_(index) {}

bool JsonNode::is_object() const { return value_ != nullptr && value_->is_object(); }

bool JsonNode::is_text() const { return value_ != nullptr && value_->is_string(); }

bool JsonNode::holds(bool is_right_type, const char* wanted) const {
  if (value_ != nullptr && !is_right_type) {
    throw fault(wanted);
  }
  return value_ != nullptr;
}

JsonNode JsonNode::operator[](std::string_view key) const& {
  if (!holds(is_object(), "an object")) {
    return {nullptr, this, key};
  }
  const auto member = value_->find(key);
  return {member == value_->end() ? nullptr : &*member, this, key};
}

bool JsonNode::is_array() const { return value_ != nullptr && value_->is_array(); }

JsonNode JsonNode::at(std::size_t index) const& {
  return {holds(is_array(), "an array") && index < value_->size() ? &(*value_)[index] : nullptr,
          this,
          {},
          index};
}

std::map<std::string, std::string, std::less<>> JsonNode::scalars() const {
  std::map<std::string, std::string, std::less<>> all;
  if (holds(is_object(), "an object")) {
    for (const auto& [name, value] : value_->items()) {
      if (value.is_primitive() && !value.is_null()) {
        all.emplace(name, value.is_string() ? value.get<std::string>() : value.dump());
      }
    }
  }
  return all;
}

void JsonNode::each(const JsonVisitor& visit) const {
  if (holds(is_array(), "an array")) {
    for (std::size_t index = 0; index < value_->size(); ++index) {
      visit(JsonNode(&(*value_)[index], this, {}, index));
    }
  }
}

std::string JsonNode::text() const {
  return holds(is_text(), "a string") ? value_->get<std::string>() : "";
}

std::vector<std::string> JsonNode::texts() const {
  std::vector<std::string> all;
  each([&](const JsonNode& item) { all.push_back(item.text()); });
  return all;
}

bool JsonNode::flag() const {
  return holds(value_ != nullptr && value_->is_boolean(), "true or false") && value_->get<bool>();
}

std::int64_t JsonNode::integer() const {
  return holds(value_ != nullptr && value_->is_number_integer(), "an integer")
             ? value_->get<std::int64_t>()
             : 0;
}

std::optional<std::uint64_t> JsonNode::number() const {
  return holds(value_ != nullptr && value_->is_number_unsigned(),
               "a whole number that is not negative")
             ? std::optional(value_->get<std::uint64_t>())
             : std::nullopt;
}

double JsonNode::real() const {
  return holds(value_ != nullptr && value_->is_number(), "a number") ? value_->get<double>() : 0;
}

std::size_t JsonNode::one_of(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) {
    throw fault("a name such as " + std::string(names.front()));
  }
  return static_cast<std::size_t>(found - names.begin());
}

Error JsonNode::fault(const std::string& wanted) const {
  std::string place;
  for (const JsonNode* node = this; node->parent_ != nullptr; node = node->parent_) {
    place.insert(0, node->key_.empty() ? formatted("[{}]", node->index_)
                                       : formatted(".{}", node->key_));
  }
  return Error(formatted("{} must be {}", place.empty() ? "the document" : place, wanted));
}

void read_json(const SourceText& source, const JsonReader& reader) {
  if (source.text().size() > limits::json_bytes) {
    throw Error(formatted("JSON of more than {} bytes", limits::json_bytes),
                {.file = source.name()});
  }
  parse(
      {.next_piece = [] { return std::string_view(); }, .piece = source.text()},
      [&](std::size_t offset, const std::string& message) {
        return source.error_at(offset, message);
      },
      reader);
}

void read_json(const std::string& name, const std::function<std::string_view()>& next_piece,
               const JsonReader& reader) {
  parse(
      {.next_piece = next_piece},
      [&](std::size_t offset, const std::string& message) {
        return Error(formatted("{}, at byte {}", message, offset), {.file = name});
      },
      reader);
}

} // namespace ptxres
