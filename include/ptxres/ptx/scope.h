#pragma once

#include "ptxres/ptx/module.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ptxres::ptx {

enum class SymbolKind : std::uint8_t { reg, variable, function, variable_range };

struct Symbol {
  SymbolKind kind = SymbolKind::reg;
  /// An index into the list for its kind; unused for a register.
  std::uint32_t id = none;
};

/// The names in force at one point of a module, under PTX's block scoping.
///
/// Bindings form a stack, and each hash bucket is a chain through it, newest first. So the first
/// match is the innermost, and closing a block only pops.
class Scopes {
public:
  struct Found {
    Symbol symbol;
    /// Tells this declaration from every other in the module.
    std::uint32_t declaration;
    /// Which element of a `name<N>` it is, or 0.
    std::uint64_t element;
    /// 0 at module scope.
    std::size_t depth;
  };

  [[nodiscard]] std::uint32_t depth() const { return depth_; }
  /// How many declarations are in force, hidden ones included.
  [[nodiscard]] std::size_t size() const { return bindings_.size(); }
  void open() { ++depth_; }
  void close();

  void declare(std::string_view name, Symbol symbol);
  /// Declares `prefix0` up to `prefix<count - 1>`.
  void declare_range(std::string_view prefix, std::uint64_t count, Symbol symbol) {
    bind(key_of(prefix, true), symbol, count);
  }

  [[nodiscard]] std::optional<Found> find(std::string_view name) const;

private:
  struct Key {
    std::uint32_t hash;
    bool is_range;
    std::string_view name;

    bool operator==(const Key&) const = default;
  };

  struct Binding {
    Key key;
    Symbol symbol;
    std::uint64_t count;
    std::uint32_t depth;
    std::uint32_t declaration;
    /// The next older binding in its bucket.
    std::uint32_t next = none;
  };

  static Key key_of(std::string_view name, bool is_range);
  [[nodiscard]] std::size_t bucket_of(const Key& key) const {
    return key.hash & (buckets_.size() - 1);
  }
  /// The first binding of `key` in the chain from `at`, or `none`.
  [[nodiscard]] std::uint32_t search(std::uint32_t at, const Key& key) const;
  /// The innermost `prefix<N>` that has this element.
  [[nodiscard]] std::optional<Found> find_element(std::string_view name) const;
  void bind(const Key& key, Symbol symbol, std::uint64_t count);
  void link(std::uint32_t binding);

  std::vector<Binding> bindings_;
  /// The newest binding in each bucket. Their number is a power of two.
  std::vector<std::uint32_t> buckets_ = std::vector<std::uint32_t>(1024, none);
  std::uint32_t depth_ = 0;
  std::uint32_t declarations_ = 0;
  /// Whether a name such as `%r1` has been declared by itself. Compilers declare ranges, which
  /// saves a search for most operands.
  bool has_lone_register_ = false;
};

} // namespace ptxres::ptx
