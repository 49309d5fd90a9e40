#include "ptxres/lint/lint.h"

#include "ptxres/names/demangle.h"
#include "ptxres/support/format.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <set>

namespace ptxres {
namespace {

/// The newest ISA whose special registers are all in `is_special_register`.
constexpr Version newest_known_isa{9, 0};

bool is_special_register(std::string_view name) {
  static const std::vector<std::string_view> prefixes =
      split("%tid %ntid %laneid %lanemask_ %warpid %nwarpid %warpsize %ctaid %nctaid %smid %nsmid "
            "%gridid %clock %pm %envreg %globaltimer %cluster %nclusterid %is_explicit_cluster "
            "%reserved_smem_offset %total_smem_size %aggr_smem_size %dynamic_smem_size "
            "%current_graph_exec",
            ' ');
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Names that PTX or its consumer supplies. OptiX resolves its calls without declarations.
bool is_predefined(const ptx::Module& module, std::string_view name) {
  return is_one_of(name, {"_", "WARP_SZ", "generic"}) ||
         starts_with_any(name, {"_optix_", "_rt_"}) || is_special_register(name) ||
         (name.starts_with('%') && module.version > newest_known_isa && !is_digit(name.back()));
}

/// A mangled name is compared by the name in its source, which is what inline assembly gets wrong.
std::string nearest_names(const ptx::Module& module, ptx::FunctionId function,
                          std::string_view unknown) {
  constexpr std::size_t shown_names = 3;
  constexpr std::size_t compared_bytes = 100;
  constexpr std::size_t most_compared = 5000;
  std::set<std::pair<std::size_t, std::string_view>> ranked;
  const std::string wanted = bare_name(unknown).substr(0, compared_bytes);
  const auto consider = [&](std::string_view name) {
    if (ranked.size() < most_compared) {
      ranked.emplace(edit_distance(wanted, bare_name(name).substr(0, compared_bytes)), name);
    }
  };
  for (const ptx::Variable& variable : module.variables) {
    if (variable.owner == ptx::none || variable.owner == function) {
      consider(variable.name);
    }
  }
  for (const ptx::Function& declared : module.functions) {
    if (!declared.is_entry) {
      consider(declared.name);
    }
  }
  std::vector<std::string> names;
  for (auto entry = ranked.begin(); entry != ranked.end() && names.size() < shown_names; ++entry) {
    const std::string demangled = demangle(entry->second);
    names.push_back(demangled == entry->second ? demangled
                                               : formatted("{} ({})", demangled, entry->second));
  }
  return names.empty() ? "" : "; the nearest declared names are " + join(names, ", ");
}

void lint_symbols(const LintInput& input, ptx::FunctionId id, std::vector<Finding>& findings) {
  constexpr std::size_t most_with_suggestions = 100;
  const ptx::Function& function = input.module->functions[id];
  std::set<std::string_view> reported;
  for (const ptx::Instruction& instruction : function.code.instructions) {
    for (const ptx::Operand& operand : function.code.operands_of(instruction)) {
      if (operand.kind == ptx::OperandKind::unknown &&
          !is_predefined(*input.module, operand.text) && reported.insert(operand.text).second) {
        const bool suggests =
            !operand.text.starts_with('%') && findings.size() < most_with_suggestions;
        findings.push_back(
            finding_in(input, function, instruction, Rule::unknown_symbol,
                       formatted("unknown symbol '{}'{}", operand.text,
                                 suggests ? nearest_names(*input.module, id, operand.text) : "")));
      }
    }
  }
}

/// Which registers arrive with a value, or have an instruction that can write them.
std::vector<bool> written_registers(const ptx::Code& code) {
  std::vector<bool> written(code.register_count);
  for (const std::uint32_t id : code.incoming_registers) {
    written[id] = true;
  }
  // PTX puts results first. Counting a first operand that is only read errs towards silence.
  for (const ptx::Operand& operand : code.operands) {
    if (operand.kind == ptx::OperandKind::reg && !operand.is_address && operand.position == 0) {
      written[operand.id] = true;
    }
  }
  return written;
}

void lint_stores(const LintInput& input, const ptx::Function& function,
                 std::vector<Finding>& findings) {
  const std::vector<bool> written = written_registers(function.code);
  for (const ptx::Instruction& instruction : function.code.instructions) {
    // Compilers pass a struct's padding as parameters, and copy an empty struct as one byte, from
    // registers that they never write.
    const bool one_byte =
        instruction.opcode.ends_with("8") && !contains_any(instruction.opcode, {"128", ".v"});
    if (!instruction.opcode.starts_with("st.") || contains(instruction.opcode, ".param") ||
        (one_byte && input.module->debug)) {
      continue;
    }
    std::vector<std::string> unwritten;
    for (const ptx::Operand& operand : function.code.operands_of(instruction)) {
      if (operand.kind == ptx::OperandKind::reg && operand.position == 1 && !written[operand.id]) {
        unwritten.emplace_back(operand.text);
      }
    }
    if (!unwritten.empty()) {
      findings.push_back(
          finding_in(input, function, instruction, Rule::unwritten_register,
                     formatted("{} stores {}, which nothing writes; the source reads an "
                               "uninitialised value, or indexes an array out of range",
                               instruction.opcode, join(unwritten, ", "))));
    }
  }
}

void lint_unreferenced(const LintInput& input, std::vector<Finding>& findings) {
  for (const KernelAccount& kernel : input.accounts->kernels) {
    for (const Slot& slot : kernel.ledger.shared) {
      const bool is_parameter =
          std::ranges::count(kernel.ledger.param, slot.name, &Slot::name) != 0;
      if (slot.kind == SlotKind::variable && !slot.referenced && !is_parameter) {
        findings.push_back(
            {.rule = Rule::unreferenced_shared,
             .message = formatted("{} takes {} of shared memory, and nothing refers to it",
                                  bare_name(slot.name), counted(slot.size, "byte")),
             .location = {input.source->name(), slot.line},
             .kernel = std::string(input.module->functions[kernel.entry].name),
             .metric = Metric::shared_bytes,
             .value = slot.size});
      }
    }
  }
}

std::string bounds_fault(Arch arch, const LaunchBounds& bounds, std::uint64_t shared_bytes) {
  const std::optional<Block> block = bounds.required ? bounds.required : bounds.maximum;
  if (!block) {
    return bounds.min_blocks ? "ptxas ignores .minnctapersm without .maxntid or .reqntid" : "";
  }
  const std::uint64_t threads = block->threads();
  if (threads > max_block_threads) {
    return formatted("the launch bounds name {} threads, but a block has at most {}", threads,
                     max_block_threads);
  }
  const std::uint64_t wanted = bounds.min_blocks.value_or(1);
  const std::uint64_t by_threads = resident_blocks(traits_of(arch), {}, threads);
  const std::uint64_t possible =
      resident_blocks(traits_of(arch), {.shared_bytes = shared_bytes}, threads);
  if (wanted <= possible || !bounds.min_blocks) {
    return {};
  }
  return formatted(
      "the launch bounds ask for {} blocks of {} threads on an SM, but {} holds {}{}", wanted,
      threads, to_string(arch), possible,
      wanted > by_threads ? "" : formatted(" with {} bytes of shared memory each", shared_bytes));
}

void lint_bounds(const LintInput& input, std::vector<Finding>& findings) {
  for (const KernelAccount& kernel : input.accounts->kernels) {
    const ptx::Function& entry = input.module->functions[kernel.entry];
    std::string fault = bounds_fault(input.arch, entry.bounds, size_of(kernel.ledger.shared));
    if (!fault.empty() && models_occupancy(input.arch)) {
      findings.push_back(finding_in(input, entry, {.offset = entry.offset, .loc = entry.first_loc},
                                    Rule::launch_bounds, std::move(fault)));
    }
  }
}

} // namespace

Finding finding_in(const LintInput& input, const ptx::Function& function,
                   const ptx::Instruction& instruction, Rule rule, std::string message) {
  const std::uint32_t ptx_line = input.source->line_of(instruction.offset);
  Finding finding{.rule = rule,
                  .message = std::move(message),
                  .location = {input.source->name(), ptx_line},
                  .kernel = std::string(function.name)};
  const std::vector<Location> lines =
      ptx::source_lines(*input.module, *input.source, instruction.loc);
  if (!lines.empty()) {
    finding.location = lines.back();
    finding.message += formatted(
        " ({}PTX line {})",
        lines.size() > 1 ? "inlined from " + to_string(lines.front()) + ", " : "", ptx_line);
  }
  return finding;
}

std::vector<Finding> lint(const LintInput& input) {
  std::vector<Finding> findings;
  for (ptx::FunctionId id = 0; id < input.module->functions.size(); ++id) {
    lint_symbols(input, id, findings);
    lint_stores(input, input.module->functions[id], findings);
  }
  append_moving(findings, lint_addresses(input));
  lint_unreferenced(input, findings);
  lint_bounds(input, findings);
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tie(finding.location.file, finding.location.line);
  });
  return findings;
}

} // namespace ptxres
