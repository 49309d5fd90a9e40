#pragma once

#include "ptxres/ptx/lexer.h"
#include "ptxres/ptx/module.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/ptx/scope.h"
#include "ptxres/support/numbering.h"

#include <map>
#include <optional>
#include <vector>

/// What the parser's parts (module, declarations, bodies, instructions) share.
namespace ptxres::ptx {

/// A `name<N>` in a memory space, whose elements come into being when first named.
struct VariableRange {
  Variable pattern;
  std::map<std::uint64_t, VariableId> elements;
};

struct ParseState {
  Lexer lexer;
  Detail detail;
  /// If set, it decides `detail` for each function.
  const std::vector<bool>* with_code = nullptr;
  Module module;
  Scopes scopes;
  std::vector<VariableRange> ranges;
  /// Runs of directives that have started a declaration, and what each said.
  std::vector<std::pair<std::string_view, Variable>> known_specifiers;
  /// The function being read, or `none`.
  FunctionId function = none;
  std::uint32_t loc = none;
  /// Whether some symbol could be mentioned without the fast scan seeing it.
  bool has_hidden_symbols = false;
  /// For each variable, the last function that named it.
  std::vector<FunctionId> last_named_by;
  /// The variables of the open blocks, innermost last.
  std::vector<VariableId> open_variables;
  /// With `Detail::instructions`: the labels of the open blocks, each with the instruction that it
  /// stands before; the operands that may yet name one; and the function's register ids by
  /// declaration and element.
  std::vector<std::pair<std::string_view, std::uint32_t>> open_labels;
  std::vector<std::uint32_t> unknown_operands;
  Numbering register_ids;

  /// The instructions and operands kept so far.
  std::size_t kept_items = 0;

  Function& current() { return module.functions[function]; }
};

/// What the list of a declaration belongs to.
enum class Context : std::uint8_t { statement, entry_parameter, function_parameter };

/// Whether a directive can start a variable's declaration.
bool starts_declaration(std::string_view directive);

/// Reads one declaration from its first directive on. A statement's `;` is taken; the `,` or `)`
/// after a parameter is not.
void parse_declaration(ParseState& state, Linkage linkage, Context context);

/// Throws at `name`, which is about to be declared, if the module has too many declarations.
void require_room_for(const ParseState& state, const Token& name);

/// Looks a name up. An element of a variable range resolves to a variable.
std::optional<Scopes::Found> resolve(ParseState& state, const Token& name);

/// Reads the current function's body from after its `{`, in the scope that holds its parameters.
void parse_body(ParseState& state);

/// Reads a label or an instruction, from after the name that it starts with.
void parse_named_statement(ParseState& state, const Token& name);
/// Reads an instruction from after its `@`.
void parse_guarded_instruction(ParseState& state);
/// Reads the labels after `.branchtargets`.
void parse_branch_targets(ParseState& state, const Token& directive);

/// Where a block's own entries start in the lists of `ParseState`.
struct OpenBlock {
  std::size_t first_variable = 0;
  std::size_t first_label = 0;
  std::size_t first_unknown_operand = 0;
};

/// At a block's end, tells its labels from unknown names: a branch can name one further down.
void resolve_labels(ParseState& state, const OpenBlock& block);

/// Steps over the statements that need no tokens, noting what they mean for memory.
void skip_plain_statements(ParseState& state);

/// Records that the current function names the variable.
void note_reference(ParseState& state, VariableId id);

/// Reads the rest of a directive that may stand anywhere and declares nothing, such as `.loc`.
/// False for any other.
bool parse_annotation(ParseState& state, const Token& directive);

/// Notes a directive that ptxres does not know, and steps over the literals after it. Whatever
/// else follows is read as a statement, so that no instruction is lost.
void pass_unknown_directive(ParseState& state, const Token& directive);

/// Skips a directive that has no bearing on memory, up to and with its `;`.
void skip_statement(Lexer& lexer);
void skip_parentheses(Lexer& lexer);

} // namespace ptxres::ptx
