#pragma once

#include "ptxres/ptx/module.h"

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ptxres::ptx {

enum class SymbolKind : std::uint8_t { reg, variable, function, variable_range };

struct Symbol {
  SymbolKind kind = SymbolKind::reg;
  /// An index into the list for its kind; unused for a register.
  std::uint32_t id = none;
};

/// The names in force at one point of a module, under PTX's block scoping.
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

  [[nodiscard]] std::size_t depth() const { return block_starts_.size(); }
  void open() { block_starts_.push_back(bindings_.size()); }
  void close();

  void declare(std::string_view name, Symbol symbol) { bind(names_[name], symbol, 0); }
  /// Declares `prefix0` up to `prefix<count - 1>`.
  void declare_range(std::string_view prefix, std::uint64_t count, Symbol symbol) {
    bind(ranges_[prefix], symbol, count);
  }

  [[nodiscard]] std::optional<Found> find(std::string_view name) const;

private:
  /// A name's innermost binding.
  struct Head {
    std::uint32_t binding = none;
  };

  struct Binding {
    Symbol symbol;
    std::uint64_t count;
    std::size_t depth;
    std::uint32_t declaration;
    std::uint32_t hidden;
    Head* head;
  };

  void bind(Head& head, Symbol symbol, std::uint64_t count);

  /// No name is ever removed from these, so their nodes can come from an arena.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, Head> names_{&arena_};
  std::pmr::unordered_map<std::string_view, Head> ranges_{&arena_};
  std::vector<Binding> bindings_;
  std::vector<std::size_t> block_starts_;
  std::uint32_t declarations_ = 0;
};

} // namespace ptxres::ptx
