#include "ptxres/ptx/parse_state.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>

/// The directives that declare nothing.
namespace ptxres::ptx {
namespace {

void parse_file_directive(ParseState& state) {
  Lexer& lexer = state.lexer;
  const std::uint64_t index =
      is_digit(lexer.skip_trivia()) ? lexer.expect_integer("a file number") : 0;
  std::string path = string_value(lexer.expect(TokenKind::string, "a file name").text);
  if (lexer.skip_trivia() == '"') { // LLVM can write the folder, then the name.
    const std::string name = string_value(lexer.next().text);
    path = is_absolute(name) ? name : path + '/' + name;
  }
  // A Windows compiler mixes both separators.
  state.module.files[index] =
      is_absolute(path) && !path.starts_with('/') ? with_forward_slashes(path) : std::move(path);
  while (lexer.accept(',')) {
    lexer.expect_integer("a time or a size");
  }
}

/// Only its place is kept; `source_lines` reads the few that a report needs.
void parse_loc(ParseState& state, const Token& directive) {
  Lexer& lexer = state.lexer;
  const auto skip_position = [&] {
    for (int field = 0; field < 3; ++field) {
      lexer.expect(TokenKind::number, "a file, a line and a column");
    }
  };
  skip_position();
  while (lexer.accept(',')) {
    if (lexer.expect(TokenKind::name, "function_name or inlined_at").text == "inlined_at") {
      skip_position();
    } else if (lexer.next(); lexer.accept('+')) {
      lexer.expect_integer("an offset");
    }
  }
  if (state.function != none) {
    state.loc = lexer.offset_of(directive);
    state.current().first_loc = std::min(state.current().first_loc, state.loc);
  }
}

void parse_pragma(ParseState& state) {
  do {
    const Token text = state.lexer.expect(TokenKind::string, "a string");
    if (state.function != none && contains(text.text, "enable_smem_spilling")) {
      state.current().spills_to_shared = true;
    }
  } while (state.lexer.accept(','));
  state.lexer.expect(';');
}

void skip_literals(Lexer& lexer) {
  for (char c = lexer.skip_trivia(); is_digit(c) || c == '"' || c == ','; c = lexer.skip_trivia()) {
    lexer.next();
  }
}

/// Between `.source_begin` and `.source_end` stands another language's text, which has no tokens.
void skip_intermediate_source(Lexer& lexer) {
  lexer.expect('{');
  for (std::size_t depth = 1; depth != 0;) {
    const Token token = lexer.next();
    if (token.kind == TokenKind::end) {
      throw lexer.unexpected(token, "'}'");
    }
    if (token.text == ".source_begin") {
      lexer.advance(before(lexer.rest(), ".source_end").size());
    }
    depth = depth + (token.is('{') ? 1 : 0) - (token.is('}') ? 1 : 0);
  }
}

} // namespace

bool parse_annotation(ParseState& state, const Token& directive) {
  if (directive.text == ".loc") {
    parse_loc(state, directive);
  } else if (directive.text == ".pragma") {
    parse_pragma(state);
  } else if (directive.text == ".file") {
    parse_file_directive(state);
  } else if (is_one_of(directive.text, {".loc_intermediate", ".language"})) {
    skip_literals(state.lexer);
  } else if (directive.text == ".nv_intermediate_source_section") {
    skip_intermediate_source(state.lexer);
  } else {
    return false;
  }
  return true;
}

void pass_unknown_directive(ParseState& state, const Token& directive) {
  state.module.unknown_directives.push_back(
      {state.lexer.offset_of(directive), state.lexer.offset()});
  skip_literals(state.lexer);
}

void skip_statement(Lexer& lexer) {
  for (Token token = lexer.next(); !token.is(';'); token = lexer.next()) {
    if (token.kind == TokenKind::end || token.is('}')) {
      throw lexer.unexpected(token, "';'");
    }
  }
}

} // namespace ptxres::ptx
