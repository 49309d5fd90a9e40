#include "ptxres/ptx/parser.h"

#include "ptxres/ptx/parse_state.h"
#include "ptxres/ptx/scan.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres::ptx {
namespace {

void parse_target(ParseState& state) {
  do {
    const Token word = state.lexer.expect(TokenKind::name, "a target");
    state.module.debug |= word.text == "debug";
    if (starts_with_any(word.text, {"sm_", "compute_"})) {
      const std::optional<Arch> arch = parse_arch(word.text);
      if (!arch) {
        throw state.lexer.unexpected(word, "a target such as sm_80");
      }
      state.module.target =
          arch->number >= state.module.target.number ? *arch : state.module.target;
    }
  } while (state.lexer.accept(','));
}

void parse_header(ParseState& state) {
  Lexer& lexer = state.lexer;
  if (!lexer.accept(".version")) {
    throw lexer.error_at(lexer.peek(), lexer.text().empty()
                                           ? "the file is empty"
                                           : "not PTX: a module starts with .version");
  }
  const Token number = lexer.next();
  const std::optional<Version> version = parse_version(number.text);
  if (!version) {
    throw lexer.unexpected(number, "a version such as 8.0");
  }
  state.module.version = *version;
  if (!lexer.accept(".target")) {
    throw lexer.unexpected(lexer.peek(), ".target");
  }
  parse_target(state);
  if (state.module.target.number == 0) {
    throw lexer.unexpected(lexer.peek(), "a target such as sm_80");
  }
}

/// The numbers after a performance directive.
std::vector<std::uint64_t> parse_numbers(Lexer& lexer) {
  std::vector<std::uint64_t> numbers;
  if (is_digit(lexer.skip_trivia())) {
    do {
      numbers.push_back(lexer.expect_integer("a number"));
    } while (lexer.accept(','));
  }
  return numbers;
}

bool starts_module_statement(const Token& token) {
  return starts_declaration(token.text) ||
         is_one_of(token.text, {".entry", ".func", ".visible", ".extern", ".weak", ".common",
                                ".section", ".alias"});
}

constexpr std::string_view function_directives =
    ".maxntid .reqntid .minnctapersm .maxnctapersm .maxnreg .local_maxnreg .noreturn .abi_preserve "
    ".abi_preserve_control .reqnctapercluster .explicitcluster .maxclusterrank .blocksareclusters";

void parse_function_directive(ParseState& state) {
  Lexer& lexer = state.lexer;
  const Token directive = lexer.next();
  if (parse_annotation(state, directive)) {
    return;
  }
  if (!is_listed(directive.text, function_directives)) {
    pass_unknown_directive(state, directive);
    return;
  }
  std::vector<std::uint64_t> numbers = parse_numbers(lexer);
  numbers.resize(3, 1);
  Function& function = state.current();
  if (directive.text == ".maxntid") {
    function.bounds.maximum = block_of(numbers[0], numbers[1], numbers[2]);
  } else if (is_one_of(directive.text, {".minnctapersm", ".maxnctapersm"})) {
    function.bounds.min_blocks = numbers[0];
  } else if (directive.text == ".maxnreg") {
    function.bounds.max_registers = numbers[0];
  } else {
    if (directive.text == ".reqntid") {
      function.bounds.required = block_of(numbers[0], numbers[1], numbers[2]);
    } else if (directive.text == ".reqnctapercluster") {
      function.bounds.cluster = block_of(numbers[0], numbers[1], numbers[2]).threads();
    } else if (directive.text == ".maxclusterrank") {
      function.bounds.max_cluster = numbers[0];
    }
    function.bounds.needs_cluster |= directive.text == ".explicitcluster";
    return;
  }
  function.bound_directives.push_back({lexer.offset_of(directive), lexer.offset()});
}

void parse_parameters(ParseState& state, Context context) {
  if (!state.lexer.accept('(') || state.lexer.accept(')')) {
    return;
  }
  do {
    parse_declaration(state, Linkage::internal, context);
  } while (state.lexer.accept(','));
  state.lexer.expect(')');
}

/// A function's name follows its results, which cannot be declared until their owner is known.
Token peek_function_name(Lexer lexer) {
  if (lexer.skip_trivia() == '(') {
    skip_parentheses(lexer);
  }
  return lexer.expect(TokenKind::name, "a function's name");
}

FunctionId declare_function(ParseState& state, const Token& name) {
  const std::optional<Scopes::Found> earlier = state.scopes.find(name.text);
  if (earlier && earlier->symbol.kind == SymbolKind::function) {
    return earlier->symbol.id;
  }
  require_room_for(state, name);
  const auto id = static_cast<FunctionId>(state.module.functions.size());
  state.module.functions.push_back({.name = name.text});
  state.scopes.declare(name.text, {SymbolKind::function, id});
  state.has_hidden_symbols |= is_hidden_from_scan(name.text);
  return id;
}

void parse_function(ParseState& state, Linkage linkage, bool is_entry) {
  Lexer& lexer = state.lexer;
  if (lexer.accept(".attribute")) {
    skip_parentheses(lexer);
  }
  const Token name = peek_function_name(lexer);
  state.function = declare_function(state, name);
  // A prototype after the definition must leave the definition as it was.
  const std::optional<Function> defined =
      state.current().is_defined() ? std::optional(state.current()) : std::nullopt;
  Function& function = state.current();
  function.linkage = linkage;
  function.is_entry = is_entry;
  function.offset = lexer.offset_of(name);
  function.params.clear();
  function.variables.clear();

  state.scopes.open();
  parse_parameters(state, Context::function_parameter);
  lexer.next();
  parse_parameters(state, is_entry ? Context::entry_parameter : Context::function_parameter);
  function.formals = function.variables;
  while (lexer.skip_trivia() == '.' && !starts_module_statement(lexer.peek())) {
    parse_function_directive(state);
  }
  state.open_variables.clear();
  const Token token = lexer.peek();
  if (token.is('{') && defined) {
    throw lexer.error_at(name, "this function is defined twice");
  }
  if (lexer.accept('{')) {
    function.body = lexer.offset_of(token);
    if (state.with_code != nullptr) {
      state.detail =
          state.with_code->at(state.function) ? Detail::instructions : Detail::declarations;
    }
    parse_body(state);
    function.body_end = lexer.offset();
  } else if (!token.is(';') && !starts_module_statement(token)) { // Old prototypes have no `;`.
    throw lexer.unexpected(token, "'{' or ';'");
  } else if (defined) {
    function = *defined;
  }
  state.scopes.close();
  state.function = none;
  state.loc = none;
}

void parse_alias(ParseState& state) {
  const auto function = [&] {
    const Token name = state.lexer.expect(TokenKind::name, "a function's name");
    const std::optional<Scopes::Found> found = state.scopes.find(name.text);
    if (!found || found->symbol.kind != SymbolKind::function) {
      throw state.lexer.unexpected(name, "a declared function");
    }
    return found->symbol.id;
  };
  const FunctionId alias = function();
  state.lexer.expect(',');
  state.module.functions[alias].alias_of = function();
  state.lexer.expect(';');
}

void skip_section(Lexer& lexer) {
  for (Token token = lexer.next(); !token.is('{'); token = lexer.next()) {
    if (token.kind == TokenKind::end) {
      throw lexer.unexpected(token, "'{'");
    }
  }
  lexer.skip_block();
}

Linkage parse_linkage(Lexer& lexer) {
  constexpr auto linkages = std::to_array<std::pair<std::string_view, Linkage>>({
      {".visible", Linkage::visible},
      {".extern", Linkage::external},
      {".weak", Linkage::weak},
      {".common", Linkage::common},
  });
  for (const auto& [directive, linkage] : linkages) {
    if (lexer.accept(directive)) {
      return linkage;
    }
  }
  return Linkage::internal;
}

void parse_module_statement(ParseState& state) {
  Lexer& lexer = state.lexer;
  const Linkage linkage = parse_linkage(lexer);
  const Token directive = lexer.expect(TokenKind::directive, "a directive");
  if (directive.text == ".entry" || directive.text == ".func") {
    parse_function(state, linkage, directive.text == ".entry");
  } else if (starts_declaration(directive.text)) {
    lexer.seek(lexer.offset_of(directive));
    parse_declaration(state, linkage, Context::statement);
  } else if (directive.text == ".section") {
    skip_section(lexer);
  } else if (directive.text == ".alias") {
    parse_alias(state);
  } else if (directive.text == ".target") {
    parse_target(state);
  } else if (directive.text == ".address_size") {
    lexer.expect_integer("an address size");
  } else if (directive.text == ".version") {
    throw lexer.error_at(directive, "a second .version; give each module as a file of its own");
  } else if (!parse_annotation(state, directive)) {
    // It could declare memory, so passing over it could give a wrong figure.
    throw lexer.unexpected(directive, "a declaration or a function");
  }
}

Module parse_module(const SourceText& source, ParseState state) {
  if (source.text().size() > limits::ptx_bytes) {
    throw Error(formatted("PTX of more than {} bytes", limits::ptx_bytes), {.file = source.name()});
  }
  parse_header(state);
  while (state.lexer.peek().kind != TokenKind::end) {
    if (!state.lexer.accept(';')) {
      parse_module_statement(state);
    }
    source.index_lines(state.lexer.offset());
  }
  return std::move(state.module);
}

} // namespace

Module parse(const SourceText& source, Detail detail) {
  return parse_module(source, {.lexer = Lexer(source), .detail = detail});
}

Module parse_code_of(const SourceText& source, const std::vector<bool>& functions) {
  return parse_module(
      source, {.lexer = Lexer(source), .detail = Detail::declarations, .with_code = &functions});
}

} // namespace ptxres::ptx
