#include "targets.h"

#include "ptxres/check/budget_file.h"
#include "ptxres/check/judge.h"
#include "ptxres/gather/readers.h"
#include "ptxres/host/launches.h"
#include "ptxres/input/member.h"
#include "ptxres/join/join.h"
#include "ptxres/profile/compilers.h"
#include "ptxres/profile/profile.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/text/text.h"
#include "ptxres/store/store.h"
#include "ptxres/support/io/container.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/text.h"

#include <stdexcept>

namespace ptxres::fuzz {
namespace {

/// A copy with no spare capacity, so that the sanitizer sees a read past the end.
Buffer exact_copy(std::string_view bytes) {
  const auto owner = std::make_shared<const std::vector<char>>(bytes.begin(), bytes.end());
  return {{owner->data(), owner->size()}, owner};
}

void judge_and_render(std::vector<Evidence> evidence, const Policy& policy, std::size_t choice) {
  const Report report = join_evidence(std::move(evidence), {.inputs = {"input"}}, policy);
  const Verdict verdict = judge(report, {.policy = policy, .reference = Reference{report, "old"}});
  const Sheet sheet = sheet_of(report, verdict, {.group = choice % 3 == 0});
  Output out;
  const Terminal terminal{.width = 80, .wraps = true};
  write_report_text(out, terminal, sheet, {}, false);
  write_summary(out, terminal, sheet, policy);
  write_explanation(out, terminal, sheet);
  write_sheet_as(static_cast<Format>(choice % format_names.size()), out, sheet);
  write_baseline(out, report);
  write_diff_text(out, terminal, report, sheet, verdict.diff.value(), false);
}

void drive(std::string_view bytes, std::vector<Unit> units) {
  const GatherOptions options{.tools = {.forbidden = true, .use_cache = false},
                              .lint = bytes.size() % 2 == 0};
  judge_and_render(gather({.units = std::move(units)}, options), {}, bytes.size());
}

/// All that accounting takes from a module's bodies. Nothing if the text does not parse.
std::optional<std::string> uses_in(const SourceText& source, ptx::Detail detail) {
  try {
    const ptx::Module module = ptx::parse(source, detail);
    std::string text;
    for (const ptx::Variable& variable : module.variables) {
      text += formatted("{} {} {};", variable.name, variable.size, variable.referenced);
    }
    for (const ptx::Function& function : module.functions) {
      text +=
          formatted("{} {} {} {} {} {} {} {};", function.name, function.barriers,
                    function.uses_alloca, function.address_taken, function.uses_function_pointers,
                    function.calls.size(), function.references.size(), function.table_uses.size());
    }
    return text;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whether ptxas refuses this operand: a name that is not declared, or a suffix such as `.x` on
/// anything but a register. The scan takes a scalar variable with a suffix for an opcode.
bool is_invalid(const ptx::Operand& operand) {
  if (operand.kind == ptx::OperandKind::unknown) {
    return !operand.text.starts_with('%');
  }
  return operand.kind != ptx::OperandKind::reg && operand.selector != '\0';
}

/// The scan passes over some faults that tokens show. But where the tokens parse, and every operand
/// is valid, and every call names a function or a prototype, the two must agree.
void compare_parsers(const Buffer& bytes) {
  const SourceText source("input", bytes);
  const std::optional<std::string> by_token = uses_in(source, ptx::Detail::instructions);
  if (!by_token) {
    return;
  }
  for (const ptx::Function& function : ptx::parse(source, ptx::Detail::instructions).functions) {
    if (std::ranges::any_of(function.code.operands, is_invalid) ||
        std::ranges::any_of(function.code.instructions, [&](const ptx::Instruction& instruction) {
          return before(instruction.opcode, ".") == "call" &&
                 std::ranges::none_of(function.code.operands_of(instruction),
                                      [](const ptx::Operand& operand) {
                                        return operand.kind == ptx::OperandKind::function ||
                                               operand.kind == ptx::OperandKind::label;
                                      });
        })) {
      return;
    }
  }
  if (by_token != uses_in(source, ptx::Detail::declarations)) {
    throw std::logic_error("the scan and the tokens give different modules");
  }
}

} // namespace

void ptx(std::string_view bytes) {
  const Buffer copy = exact_copy(bytes);
  try {
    compare_parsers(copy);
  } catch (const Error&) {
    return; // It is not text at all.
  }
  drive(bytes, {PtxUnit{.file = {"input", copy}}});
}

void log(std::string_view bytes) {
  const Buffer copy = exact_copy(bytes);
  judge_and_render({evidence_of(read_log(copy.bytes, "input"), "input", {})}, {}, bytes.size());
}

void binary(std::string_view bytes) {
  const Buffer file = exact_copy(bytes);
  drive(bytes,
        open_members({{{"input"}, Provenance::contained, file, ByteView(file.bytes)}}, {}).units);
}

void host(std::string_view bytes) {
  const Buffer file = exact_copy(bytes);
  ptxres::host::read_launches(ByteView(file.bytes), file);
}

void container(std::string_view bytes) {
  if (is_container(bytes)) {
    drive(bytes, {ContainerUnit{"input", exact_copy(bytes)}});
  }
}

void paste(std::string_view bytes) { drive(bytes, {PasteUnit{{"input", exact_copy(bytes)}}}); }

void report(std::string_view bytes) {
  drive(bytes, {SavedReportUnit{{"input", exact_copy(bytes)}}});
}

void profile(std::string_view bytes) {
  const Buffer copy = exact_copy(bytes);
  try {
    std::string_view rest = copy.bytes;
    // Small pieces put the readers' seams everywhere.
    const auto next_piece = [&] {
      const std::string_view piece = rest.substr(0, 100);
      rest.remove_prefix(piece.size());
      return piece;
    };
    const std::vector<Recording> recordings = bytes.starts_with("001:")
                                                  ? read_thunk_sequence(SourceText("input", copy))
                                                  : read_profile("input", next_piece);
    judge_and_render({evidence_of(recordings, "input", {})}, {}, bytes.size());
  } catch (const Error&) {
    return;
  }
}

void budget(std::string_view bytes) {
  Policy policy;
  try {
    policy.file = read_budget_file(SourceText("input", exact_copy(bytes)));
  } catch (const Error&) {
    return;
  }
  judge_and_render({described_kernel({}, std::array{Arch{80}})}, policy, bytes.size());
}

} // namespace ptxres::fuzz
