#include "ptxres/ptx/parse_state.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <vector>

namespace ptxres::ptx {
namespace {

void parse_directive(ParseState& state, const Token& directive) {
  if (parse_annotation(state, directive)) {
    return;
  }
  if (starts_declaration(directive.text)) {
    state.lexer.seek(state.lexer.offset_of(directive));
    parse_declaration(state, Linkage::internal, Context::statement);
  } else if (is_one_of(directive.text, {".extern", ".visible", ".weak"}) &&
             starts_declaration(state.lexer.peek().text)) {
    parse_declaration(state, Linkage::external, Context::statement);
  } else if (is_one_of(directive.text, {".entry", ".visible"})) {
    throw state.lexer.unexpected(directive, "'}' to close the function before this one");
  } else if (directive.text == branch_targets) {
    parse_branch_targets(state, directive);
  } else if (is_one_of(directive.text, {".callprototype", ".calltargets"})) {
    skip_statement(state.lexer);
  } else {
    pass_unknown_directive(state, directive);
  }
}

void close_block(ParseState& state, const OpenBlock& block) {
  resolve_labels(state, block);
  for (std::size_t i = block.first_variable; i < state.open_variables.size(); ++i) {
    state.module.variables[state.open_variables[i]].block_end = state.lexer.offset();
  }
  state.open_variables.resize(block.first_variable);
  state.scopes.close();
}

} // namespace

void parse_body(ParseState& state) {
  Lexer& lexer = state.lexer;
  std::vector<OpenBlock> blocks(1);
  state.scopes.open();
  while (!blocks.empty()) {
    if (state.detail == Detail::declarations && !state.has_hidden_symbols) {
      skip_plain_statements(state);
    }
    const Token token = lexer.next();
    if (token.kind == TokenKind::name) {
      parse_named_statement(state, token);
    } else if (token.kind == TokenKind::directive) {
      parse_directive(state, token);
    } else if (token.is('@')) {
      parse_guarded_instruction(state);
    } else if (token.is('{')) {
      if (blocks.size() >= limits::nesting_depth) {
        throw lexer.error_at(
            token, formatted("blocks are nested more than {} deep", limits::nesting_depth));
      }
      blocks.push_back(
          {state.open_variables.size(), state.open_labels.size(), state.unknown_operands.size()});
      state.scopes.open();
    } else if (token.is('}')) {
      close_block(state, blocks.back());
      blocks.pop_back();
    } else if (!token.is(';')) {
      throw lexer.unexpected(
          token, token.kind == TokenKind::end ? "'}'" : "an instruction or a declaration");
    }
  }
  state.unknown_operands.clear();
  if (state.detail == Detail::instructions) {
    state.register_ids = {};
  }
}

} // namespace ptxres::ptx
