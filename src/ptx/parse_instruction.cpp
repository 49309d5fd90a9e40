#include "ptxres/ptx/parse_state.h"

#include "ptxres/ptx/scan.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace ptxres::ptx {
namespace {

constexpr std::uint32_t barrier_count = 16;
/// The block depth of a function's body. Its parameters are one level out.
constexpr std::size_t body_depth = 2;

/// The elements of a `%r<N>` get their ids a run at a time, which keeps the table small.
std::uint32_t register_id(ParseState& state, const Scopes::Found& found) {
  constexpr std::uint32_t run_length = 32;
  Code& code = state.current().code;
  const bool is_incoming = found.depth < body_depth;
  const std::uint32_t run = is_incoming || found.element < run_length ? 1 : run_length;
  const auto place = static_cast<std::uint32_t>(run == 1 ? 0 : found.element % run_length);
  const std::uint64_t key = (std::uint64_t{found.declaration} << 32U) ^ (found.element - place);
  const std::uint32_t first = state.register_ids.id_of(key, code.register_count);
  if (first == code.register_count) {
    code.register_count += run;
    state.kept_items += run - 1;
    if (is_incoming) {
      code.incoming_registers.push_back(first);
    }
  }
  return first + place;
}

void count_kept_item(ParseState& state) {
  if (++state.kept_items > limits::code_items) {
    throw state.lexer.error_at(
        state.lexer.peek(),
        formatted("more than {} instructions and operands", limits::code_items));
  }
}

/// Reads one instruction's operands, noting what they mean for the function that holds it.
class InstructionReader {
public:
  InstructionReader(ParseState& state, std::string_view opcode)
      : state_(&state), operands_(&state.current().code.operands), opcode_(opcode),
        awaits_callee_(opcode == "call" || opcode.starts_with("call.")) {}

  void read() {
    Lexer& lexer = state_->lexer;
    for (;;) {
      const Token token = lexer.next();
      if (token.is(';')) {
        break;
      }
      if (token.kind == TokenKind::name) {
        read_name(token);
      } else if (token.kind == TokenKind::number) {
        read_number(token);
      } else if (token.kind == TokenKind::punctuation) {
        read_punctuation(token);
      } else if (token.kind == TokenKind::end ||
                 (previous_kind_ != TokenKind::end && previous_kind_ != TokenKind::directive &&
                  starts_declaration(token.text))) {
        throw lexer.unexpected(token, "';'");
      }
      previous_kind_ = token.kind;
      previous_start_ = token.text.front();
    }
    note_opcode();
  }

private:
  void read_punctuation(const Token& token) {
    const char c = token.text.front();
    if (c == '(' || c == '[' || c == '{') {
      ++depth_;
      in_address_ |= c == '[';
    } else if (c == ')' || c == ']' || c == '}') {
      if (depth_-- == 0) {
        throw state_->lexer.unexpected(token, "';'");
      }
      in_address_ &= c != ']';
    } else if (c == ',') {
      position_ += depth_ == 0 ? 1 : 0;
      term_ = none;
    } else if (c == '~' ||
               (c == '-' && term_ == none && !is_digit(Lexer(state_->lexer).skip_trivia()))) {
      is_plain_ = false;
    }
    // `name[index]` counts in elements, and other arithmetic is not followed.
    if (term_ != none && !is_one_of(token.text, {"+", "-", "]", ")", "}"})) {
      operands()[term_].is_exact = false;
    }
  }

  void read_number(const Token& token) {
    if (opcode_.starts_with("bar") && position_ == barrier_position()) {
      barrier_id_ = integer_value(token.text);
    }
    if (state_->detail != Detail::instructions) {
      return;
    }
    const std::optional<std::uint64_t> magnitude = integer_value(token.text);
    const std::uint64_t value =
        previous_start_ == '-' ? 0 - magnitude.value_or(0) : magnitude.value_or(0);
    if (term_ == none) {
      add_operand(OperandKind::number, token.text);
    }
    Operand& term = operands()[term_];
    term.displacement =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(term.displacement) + value);
    term.is_exact &= magnitude.has_value();
  }

  void read_name(const Token& token) {
    const bool is_callee = awaits_callee_ && depth_ == 0;
    awaits_callee_ &= !is_callee;
    const bool needs_lookup = state_->detail == Detail::instructions ||
                              state_->has_hidden_symbols || !token.text.starts_with('%');
    const std::optional<Scopes::Found> found =
        needs_lookup ? resolve(*state_, token) : std::nullopt;
    OperandKind kind = OperandKind::unknown;
    std::uint32_t id = none;
    if (!found || found->symbol.kind == SymbolKind::reg) {
      state_->current().uses_function_pointers |=
          is_callee && (found || token.text.starts_with('%'));
      if (found && state_->detail == Detail::instructions) {
        kind = OperandKind::reg;
        id = register_id(*state_, *found);
      }
    } else if (found->symbol.kind == SymbolKind::function) {
      kind = OperandKind::function;
      id = found->symbol.id;
      note_function(id, is_callee);
    } else {
      kind = OperandKind::variable;
      id = found->symbol.id;
      note_variable(id);
    }
    if (state_->detail == Detail::instructions) {
      const std::string_view rest = state_->lexer.rest();
      Operand& operand = add_operand(kind, token.text);
      operand.id = id;
      operand.is_negated = previous_start_ == '!';
      operand.selector = rest.size() > 1 && rest.front() == '.' ? rest[1] : '\0';
    }
  }

  void note_function(FunctionId id, bool is_callee) {
    Function& named = state_->module.functions[id];
    if (is_callee) {
      state_->current().calls.push_back(id);
    } else {
      named.address_taken = true;
      state_->current().uses_function_pointers |= !named.is_entry;
    }
  }

  void note_variable(VariableId id) {
    note_reference(*state_, id);
    const Variable& variable = state_->module.variables[id];
    if (variable.initialiser_names_function || variable.initialiser_names_variable) {
      state_->current().table_uses.emplace_back(id, opcode_.starts_with("mov."));
    }
    if (variable.space == Space::texture) {
      texture_ = id;
    } else if (variable.space == Space::sampler && texture_ != none) {
      state_->current().sampled_textures.emplace_back(texture_, id);
    }
  }

  /// `bar.red` puts its result before the barrier's id.
  [[nodiscard]] std::uint32_t barrier_position() const { return contains(opcode_, ".red") ? 1 : 0; }

  void note_opcode() {
    Function& function = state_->current();
    function.uses_alloca |= opcode_.starts_with("alloca.");
    if (!starts_with_any(opcode_, {"bar.", "barrier."}) || contains(opcode_, ".warp")) {
      return;
    }
    if (contains(opcode_, ".cluster")) {
      function.barriers = std::max(function.barriers, contains(opcode_, ".wait") ? 1U : 0U);
      return;
    }
    function.has_barrier_in_register |= !barrier_id_;
    const std::uint64_t highest =
        std::min<std::uint64_t>(barrier_id_.value_or(barrier_count), barrier_count - 1);
    function.barriers = std::max(function.barriers, static_cast<std::uint32_t>(highest + 1));
  }

  Operand& add_operand(OperandKind kind, std::string_view text) {
    Operand& operand = operands().emplace_back();
    operand.kind = kind;
    operand.text = text;
    if (term_ != none) {
      operands()[term_].is_exact = operand.is_exact = false;
    }
    operand.is_exact &= std::exchange(is_plain_, true);
    count_kept_item(*state_);
    operand.is_address = in_address_;
    operand.position = position_;
    term_ = static_cast<std::uint32_t>(operands().size() - 1);
    if (kind == OperandKind::unknown) {
      state_->unknown_operands.push_back(term_);
    }
    return operand;
  }

  std::vector<Operand>& operands() { return *operands_; }

  ParseState* state_;
  std::vector<Operand>* operands_;
  std::string_view opcode_;
  bool awaits_callee_;
  bool in_address_ = false;
  /// False after an operator that changes the next operand.
  bool is_plain_ = true;
  /// Of the token before this one.
  TokenKind previous_kind_ = TokenKind::end;
  char previous_start_ = 0;
  std::uint32_t depth_ = 0;
  std::uint32_t position_ = 0;
  /// The operand that the tokens since the last comma add to.
  std::uint32_t term_ = none;
  VariableId texture_ = none;
  std::optional<std::uint64_t> barrier_id_;
};

/// The end of the modifiers that touch an opcode.
std::uint32_t end_of_opcode(std::string_view text, std::size_t at) {
  while (at < text.size() && (text[at] == '.' || text[at] == ':' || is_word(text[at]))) {
    ++at;
  }
  return static_cast<std::uint32_t>(at);
}

/// `begun` holds what stands before the opcode: the guard, if any.
void read_instruction(ParseState& state, const Token& name, const Instruction& begun) {
  Lexer& lexer = state.lexer;
  const std::uint32_t start = lexer.offset_of(name);
  lexer.seek(end_of_opcode(lexer.text(), lexer.offset()));
  const std::string_view opcode = lexer.text().substr(start, lexer.offset() - start);
  Code& code = state.current().code;
  const auto first = static_cast<std::uint32_t>(code.operands.size());
  InstructionReader(state, opcode).read();
  if (state.detail == Detail::instructions) {
    count_kept_item(state);
    Instruction& instruction = code.instructions.emplace_back(begun);
    instruction.opcode = opcode;
    instruction.offset = start;
    instruction.loc = state.loc;
    instruction.first_operand = first;
    instruction.operand_count = static_cast<std::uint32_t>(code.operands.size()) - first;
  }
}

/// Reads what starts with a name: a label or an instruction.
void read_statement(ParseState& state, const Token& name, const Instruction& begun) {
  Lexer& lexer = state.lexer;
  const bool has_modifier = lexer.rest().starts_with('.');
  if (!has_modifier && lexer.accept(':')) {
    // The call that names this prototype could have no other name that the scan stops at.
    state.has_hidden_symbols |=
        is_hidden_from_scan(name.text) && lexer.peek().text.starts_with(".call");
    if (state.detail == Detail::instructions) {
      state.open_labels.emplace_back(
          name.text, static_cast<std::uint32_t>(state.current().code.instructions.size()));
    }
    return;
  }
  read_instruction(state, name, begun);
}

} // namespace

void note_reference(ParseState& state, VariableId id) {
  Variable& variable = state.module.variables[id];
  variable.referenced = true;
  variable.first_use = std::min(variable.first_use, state.loc);
  if (std::exchange(state.last_named_by[id], state.function) != state.function) {
    state.current().references.push_back(id);
  }
}

void parse_named_statement(ParseState& state, const Token& name) {
  read_statement(state, name, {});
}

void parse_guarded_instruction(ParseState& state) {
  Instruction instruction{.guarded = true, .guard_negated = state.lexer.accept('!')};
  const Token predicate = state.lexer.expect(TokenKind::name, "a predicate");
  if (state.detail == Detail::instructions) {
    const std::optional<Scopes::Found> found = state.scopes.find(predicate.text);
    instruction.guard =
        found && found->symbol.kind == SymbolKind::reg ? register_id(state, *found) : none;
  }
  read_statement(state, state.lexer.expect(TokenKind::name, "an opcode"), instruction);
}

void parse_branch_targets(ParseState& state, const Token& directive) {
  read_instruction(state, directive, {});
}

void resolve_labels(ParseState& state, const OpenBlock& block) {
  if (state.open_labels.size() == block.first_label) {
    return;
  }
  const std::span own = std::span(state.open_labels).subspan(block.first_label);
  const std::unordered_map<std::string_view, std::uint32_t> labels(own.begin(), own.end());
  std::vector<std::uint32_t>& unknown = state.unknown_operands;
  const auto resolves = [&](std::uint32_t index) {
    Operand& operand = state.current().code.operands[index];
    const auto label = labels.find(operand.text);
    if (label != labels.end()) {
      operand.kind = OperandKind::label;
      operand.id = label->second;
    }
    return label != labels.end();
  };
  unknown.erase(
      std::remove_if(unknown.begin() + static_cast<std::ptrdiff_t>(block.first_unknown_operand),
                     unknown.end(), resolves),
      unknown.end());
  state.open_labels.resize(block.first_label);
}

} // namespace ptxres::ptx
