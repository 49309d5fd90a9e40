#include "ptxres/ptx/access.h"
#include "ptxres/ptx/parse_state.h"
#include "ptxres/ptx/scan.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <bit>

namespace ptxres::ptx {
namespace {

std::optional<Space> space_named(std::string_view directive) {
  static constexpr auto spaces = std::to_array<std::pair<std::string_view, Space>>({
      {".reg", Space::reg},
      {".param", Space::param},
      {".shared", Space::shared},
      {".const", Space::constant},
      {".global", Space::global},
      {".local", Space::local},
      {".sreg", Space::reg},
      {".tex", Space::texture},
      {".surf", Space::surface},
  });
  // Unrolled, each comparison is with a constant and needs no call.
#pragma GCC unroll 16
  for (const auto& [name, space] : spaces) {
    if (directive == name) {
      return space;
    }
  }
  // `.shared::cta` and `.param::entry`.
  return directive.starts_with(".shared::")  ? std::optional(Space::shared)
         : directive.starts_with(".param::") ? std::optional(Space::param)
                                             : std::nullopt;
}

std::optional<Space> opaque_type_named(std::string_view directive) {
  if (directive == ".texref") {
    return Space::texture;
  }
  if (directive == ".samplerref") {
    return Space::sampler;
  }
  return directive == ".surfref" ? std::optional(Space::surface) : std::nullopt;
}

std::uint64_t parse_alignment(Lexer& lexer) {
  constexpr std::uint64_t largest = std::uint64_t{1} << 31U;
  const Lexer place = lexer;
  const std::uint64_t align = lexer.expect_integer("an alignment");
  if (!std::has_single_bit(align) || align > largest) {
    throw lexer.error_at(place.peek(), formatted(".align must be a power of two{}, not {}",
                                                 align > largest ? " below 2^32" : "", align));
  }
  return align;
}

/// What the directives before a declaration's first name say.
struct Specifiers {
  std::optional<Space> space;
  std::optional<Space> opaque;
  std::optional<std::uint64_t> scalar_size;
  std::uint64_t lanes = 1;
  std::uint64_t align = 1;
  /// After `.ptr`, a space and an alignment describe what is pointed to.
  bool describes_pointee = false;
};

void parse_specifier(Lexer& lexer, Specifiers& seen) {
  const Token token = lexer.next();
  if (const std::optional<std::uint64_t> size = type_size(token.text.substr(1))) {
    seen.scalar_size = size;
  } else if (const std::optional<Space> space = space_named(token.text)) {
    seen.space = seen.space.value_or(*space);
    if (lexer.accept('[')) { // An old constant bank.
      lexer.expect_integer("a bank number");
      lexer.expect(']');
    }
  } else if (token.text == ".align") {
    const std::uint64_t align = parse_alignment(lexer);
    seen.align = seen.describes_pointee ? seen.align : std::max(seen.align, align);
  } else if (is_one_of(token.text, {".v2", ".v4", ".v8"})) {
    seen.lanes = static_cast<std::uint64_t>(token.text.back() - '0');
  } else if (token.text == ".ptr") {
    seen.describes_pointee = true;
  } else if (token.text == ".attribute") {
    skip_parentheses(lexer);
  } else if (const std::optional<Space> opaque = opaque_type_named(token.text)) {
    seen.opaque = seen.describes_pointee ? seen.opaque : opaque;
  } else if (seen.space == Space::reg) {
    seen.scalar_size = seen.scalar_size.value_or(0); // `.pred`, or a type newer than ptxres.
  } else {
    throw lexer.error_at(token,
                         formatted("'{}' is not a type of known size", token.text.substr(0, 40)));
  }
}

Variable read_specifiers(ParseState& state) {
  Lexer& lexer = state.lexer;
  Specifiers seen;
  while (lexer.skip_trivia() == '.') {
    parse_specifier(lexer, seen);
  }
  if (!seen.space || (!seen.scalar_size && !seen.opaque)) {
    throw lexer.unexpected(lexer.peek(), seen.space ? "a type" : "a state space");
  }
  // A vector variable can be named with a selector, `v.x`, which looks like an opcode.
  state.has_hidden_symbols |= seen.lanes != 1 && seen.space != Space::reg;
  Variable pattern{.space = seen.opaque.value_or(*seen.space)};
  if (pattern.space >= Space::texture) {
    pattern.element_size = 0;
    pattern.align = 4;
  } else {
    pattern.element_size = seen.scalar_size.value_or(0) * seen.lanes;
    pattern.align = std::max(seen.align, pattern.element_size);
  }
  pattern.size = pattern.element_size;
  return pattern;
}

/// A compiler repeats a few spellings, such as `.param .u64 `, so the first ones are remembered.
Variable parse_specifiers(ParseState& state) {
  constexpr std::size_t most_remembered = 24;
  Lexer& lexer = state.lexer;
  lexer.skip_trivia();
  const std::string_view rest = lexer.rest();
  const auto ends_before_name = [&](std::size_t size) {
    return size < rest.size() && is_space(rest[size - 1]) &&
           (rest[size] == '%' || rest[size] == '_' || is_letter(rest[size]));
  };
  for (const auto& [spelling, pattern] : state.known_specifiers) {
    if (ends_before_name(spelling.size()) && rest.starts_with(spelling)) {
      lexer.advance(spelling.size());
      return pattern;
    }
  }
  const Variable pattern = read_specifiers(state);
  const std::size_t size = rest.size() - lexer.rest().size();
  if (state.known_specifiers.size() < most_remembered && ends_before_name(size)) {
    state.known_specifiers.emplace_back(rest.substr(0, size), pattern);
  }
  return pattern;
}

void grow(const Lexer& lexer, const Token& place, Variable& variable, std::uint64_t factor) {
  if (__builtin_mul_overflow(variable.size, factor, &variable.size)) {
    throw lexer.error_at(place, "this array's size overflows 64 bits");
  }
}

void parse_dimensions(Lexer& lexer, Variable& variable) {
  for (bool first = true; lexer.accept('['); first = false) {
    const Token place = lexer.peek();
    const std::uint64_t extent = place.is(']') ? 0 : lexer.expect_integer("an array size");
    if (extent != 0) {
      grow(lexer, place, variable, extent);
    } else if (first) {
      variable.unsized = true;
    } else {
      throw lexer.error_at(place, "only an array's first dimension may be left out");
    }
    lexer.expect(']');
  }
}

void note_initialiser_name(ParseState& state, const Token& name, Variable& variable) {
  const std::optional<Scopes::Found> found = resolve(state, name);
  if (found && found->symbol.kind == SymbolKind::variable) {
    state.module.variables[found->symbol.id].referenced = true;
    state.module.initialiser_links.emplace(variable.offset, found->symbol.id);
    variable.initialiser_names_variable = true;
  } else if (found && found->symbol.kind == SymbolKind::function) {
    Function& function = state.module.functions[found->symbol.id];
    function.address_taken = true;
    variable.initialiser_names_function |= !function.is_entry;
  }
}

/// Returns the number of items in the outermost braces. Their values do not affect any size.
std::uint64_t parse_initialiser(ParseState& state, Variable& variable) {
  Lexer& lexer = state.lexer;
  std::uint64_t commas = 0;
  bool has_value = false;
  for (std::size_t depth = 0;;) {
    const char ahead = lexer.skip_trivia();
    if (depth == 0 && (ahead == ',' || ahead == ';')) {
      variable.initialised = has_value;
      return has_value ? commas + 1 : 0;
    }
    if (const Decimals run =
            depth != 0 && is_digit(ahead) ? leading_decimals(lexer.rest()) : Decimals();
        run.bytes != 0) {
      has_value = true;
      commas += depth == 1 ? run.commas : 0;
      lexer.advance(run.bytes);
      continue;
    }
    const Token token = lexer.next();
    if (token.is('{') || token.is('(')) {
      ++depth;
    } else if (depth != 0 && (token.is('}') || token.is(')'))) {
      --depth;
    } else if (token.is(',')) {
      commas += depth == 1 ? 1 : 0;
    } else if (token.kind == TokenKind::end || token.is(';') || token.is('}') ||
               (depth == 0 && token.kind == TokenKind::directive)) {
      throw lexer.unexpected(token, depth == 0 ? "';'" : "'}'");
    } else {
      has_value = true;
      if (token.kind == TokenKind::name) {
        note_initialiser_name(state, token, variable);
      }
    }
  }
}

VariableId add_variable(ParseState& state, const Variable& variable,
                        bool is_kernel_parameter = false) {
  const auto id = static_cast<VariableId>(state.module.variables.size());
  state.module.variables.push_back(variable);
  state.last_named_by.push_back(none);
  if (variable.owner != none) {
    (is_kernel_parameter ? state.current().params : state.current().variables).push_back(id);
    state.open_variables.push_back(id);
  }
  return id;
}

/// A module may declare a variable `.extern` and define it too. It keeps its first place.
bool merges_with_earlier(ParseState& state, const Variable& variable) {
  const std::optional<Scopes::Found> earlier =
      variable.owner == none ? state.scopes.find(variable.name) : std::nullopt;
  if (!earlier || earlier->symbol.kind != SymbolKind::variable) {
    return false;
  }
  Variable& first = state.module.variables[earlier->symbol.id];
  if (variable.linkage != Linkage::external || first.unsized) {
    const Variable replaced = std::exchange(first, variable);
    first.block_end = replaced.block_end;
    first.referenced = replaced.referenced;
    first.first_use = replaced.first_use;
  }
  return true;
}

void declare_range(ParseState& state, const Variable& pattern, std::uint64_t count) {
  state.scopes.declare_range(
      pattern.name, count,
      {SymbolKind::variable_range, static_cast<std::uint32_t>(state.ranges.size())});
  state.ranges.push_back({.pattern = pattern});
  if (pattern.space == Space::shared && pattern.owner != none) {
    add_variable(state, pattern); // ptxas charges for the range itself, as one unused element.
  }
}

void declare_registers(ParseState& state, const Variable& pattern,
                       std::optional<std::uint64_t> count) {
  if (count) {
    state.scopes.declare_range(pattern.name, *count, {});
  } else {
    state.scopes.declare(pattern.name, {});
  }
  if (state.function != none) {
    state.current().virtual_registers += count.value_or(1) * ((pattern.size + 3) / 4);
  }
}

void parse_declarator(ParseState& state, Variable variable, Context context) {
  Lexer& lexer = state.lexer;
  const Token name = lexer.expect(TokenKind::name, "a variable's name");
  require_room_for(state, name);
  variable.name = name.text;
  variable.offset = variable.block_end = lexer.offset_of(name);
  std::optional<std::uint64_t> count;
  if (lexer.accept('<')) {
    count = lexer.expect_integer("a count");
    lexer.expect('>');
  }
  parse_dimensions(lexer, variable);
  const std::uint64_t items = lexer.accept('=') ? parse_initialiser(state, variable) : 0;
  if (variable.unsized) {
    grow(lexer, name, variable, items);
    variable.unsized = items == 0;
  }
  if (variable.unsized && variable.linkage != Linkage::external && variable.space != Space::param &&
      variable.space != Space::reg) {
    throw lexer.error_at(name, "an array with no size must be .extern or have an initialiser");
  }

  if (variable.space == Space::reg) {
    declare_registers(state, variable, count);
    return;
  }
  state.has_hidden_symbols |= is_hidden_from_scan(name.text);
  if (count) {
    declare_range(state, variable, *count);
  } else if (!merges_with_earlier(state, variable)) {
    // Before ISA 2.0 an entry has no calls to pass parameters to, so those in its body are its own.
    const bool old_parameter = variable.space == Space::param && state.function != none &&
                               state.current().is_entry && state.module.version.major < 2;
    const VariableId id =
        add_variable(state, variable, context == Context::entry_parameter || old_parameter);
    state.scopes.declare(name.text, {SymbolKind::variable, id});
  }
}

} // namespace

void skip_parentheses(Lexer& lexer) {
  lexer.expect('(');
  for (std::size_t depth = 1; depth != 0;) {
    const Token token = lexer.next();
    if (token.kind == TokenKind::end || token.is(';')) {
      throw lexer.unexpected(token, "')'");
    }
    depth = depth + (token.is('(') ? 1 : 0) - (token.is(')') ? 1 : 0);
  }
}

void require_room_for(const ParseState& state, const Token& name) {
  if (std::max({state.module.variables.size(), state.ranges.size(), state.scopes.size()}) >=
      limits::declarations) {
    throw state.lexer.error_at(name, formatted("more than {} declarations", limits::declarations));
  }
}

bool starts_declaration(std::string_view directive) {
  return space_named(directive) || directive == ".align";
}

void parse_declaration(ParseState& state, Linkage linkage, Context context) {
  Variable pattern = parse_specifiers(state);
  pattern.linkage = linkage;
  pattern.owner = state.function;
  parse_declarator(state, pattern, context);
  if (context == Context::statement) {
    while (state.lexer.accept(',')) {
      parse_declarator(state, pattern, context);
    }
    state.lexer.expect(';');
  }
}

std::optional<Scopes::Found> resolve(ParseState& state, const Token& name) {
  std::optional<Scopes::Found> found = state.scopes.find(name.text);
  if (found && found->symbol.kind == SymbolKind::variable_range) {
    VariableRange& range = state.ranges[found->symbol.id];
    const auto [element, is_new] = range.elements.try_emplace(found->element);
    if (is_new) {
      require_room_for(state, name);
      Variable variable = range.pattern;
      variable.name = name.text;
      variable.block_end = state.lexer.offset_of(name);
      element->second = add_variable(state, variable);
    }
    found->symbol = {SymbolKind::variable, element->second};
  }
  return found;
}

} // namespace ptxres::ptx
