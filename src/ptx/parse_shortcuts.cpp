#include "ptxres/ptx/parse_state.h"
#include "ptxres/ptx/scan.h"

#include <algorithm>

/// The two commonest things that the scan stops at are settled here, without tokens. Noting either
/// twice does no harm, so the parser may still read the same statement for what follows.
namespace ptxres::ptx {
namespace {

/// `__syncthreads()`, at the start of `ahead`. Returns its length, or 0.
std::size_t note_plain_barrier(ParseState& state, std::string_view ahead) {
  if (!starts_with_any(ahead, {"bar.sync \t0;", "bar.sync 0;"})) {
    return 0;
  }
  state.current().barriers = std::max(state.current().barriers, 1U);
  return ahead.find(';') + 1;
}

/// An operand, at the end of `passed`, that means the same in any instruction: a variable of a
/// space that holds no table of functions and no texture.
bool note_plain_variable(ParseState& state, std::string_view passed) {
  const std::string_view name = passed.substr(start_of_last_word(passed));
  passed.remove_suffix(name.size());
  if (name.empty() || !(passed.ends_with('[') || passed.ends_with(", "))) {
    return false;
  }
  const std::optional<Scopes::Found> found = state.scopes.find(name);
  if (!found || found->symbol.kind != SymbolKind::variable) {
    return false;
  }
  const Space space = state.module.variables[found->symbol.id].space;
  if (space != Space::param && space != Space::shared && space != Space::local) {
    return false;
  }
  note_reference(state, found->symbol.id);
  return true;
}

/// The offset in `text` of the first stop that is not settled here.
std::size_t first_unsettled_stop(ParseState& state, std::string_view text) {
  for (std::size_t stop = plain_prefix(text);; stop += plain_prefix(text.substr(stop))) {
    const std::string_view ahead = text.substr(stop);
    if (const std::size_t barrier = note_plain_barrier(state, ahead); barrier != 0) {
      stop += barrier;
    } else if (starts_with_any(ahead, {"]", "+", ";"}) &&
               note_plain_variable(state, text.substr(0, stop))) {
      ++stop;
    } else {
      return stop;
    }
  }
}

} // namespace

void skip_plain_statements(ParseState& state) {
  Lexer& lexer = state.lexer;
  for (char c = lexer.skip_trivia(); is_letter(c) || c == '@' || c == '$';
       c = lexer.skip_trivia()) {
    const std::string_view rest = lexer.rest();
    const std::size_t stop = first_unsettled_stop(state, rest);
    const std::size_t whole_statements = rest.substr(0, stop).rfind(';') + 1;
    lexer.advance(whole_statements);
    // A comment between statements is no reason to leave.
    if (whole_statements == 0 || !rest.substr(stop).starts_with('/')) {
      return;
    }
  }
}

} // namespace ptxres::ptx
