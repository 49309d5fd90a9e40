#include "ptxres/toolchain/nvdisasm.h"

#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/output.h"
#include "ptxres/support/platform/process.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

/// `//## File "F", line N[ inlined at ...]`. Each link of a chain has a comment of its own.
Location location_in(std::string_view comment) {
  std::string_view number = after(comment, "\", line ");
  return {std::string(before(after(comment, "\""), "\", line ")),
          static_cast<std::uint32_t>(consume_number(number).value_or(0))};
}

/// `/*0040*/ IADD3 R1, R1, -0x28, RZ ; // | 4 | ...`, where the first column counts live registers.
std::optional<SassInstruction> instruction_in(std::string_view line) {
  const std::optional<std::uint64_t> offset =
      consume(line, "/*") ? parse_number(before(line, "*/"), 16) : std::nullopt;
  if (!offset) {
    return std::nullopt;
  }
  std::string_view text = trim(before(before(after(line, "*/"), "//"), ";"));
  consume(text, "{"); // Maxwell braces a dual issue.
  SassInstruction instruction{.offset = *offset,
                              .text = std::string(trim(before(before(text, " }"), "(*\"")))};
  if (contains(line, "// |")) {
    instruction.live_registers = parse_number(trim(before(after(line, "// |"), "|"))).value_or(0);
  }
  return instruction;
}

} // namespace

Listing read_listing(std::string_view text) {
  Listing listing;
  std::vector<SassInstruction>* section = nullptr;
  InlineChain source;
  bool chain_continues = false;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (consume(line, ".section") && !line.starts_with("info")) {
      section = contains(line, ".text.") ? &listing[std::string(before(after(line, ".text."), ","))]
                                         : nullptr;
      source.clear();
    } else if (line.starts_with("//## File")) {
      if (!chain_continues) {
        source.clear();
      }
      source.push_back(location_in(line));
      chain_continues = contains(line, " inlined at \"");
    } else if (std::optional<SassInstruction> instruction = instruction_in(line);
               instruction && section != nullptr) {
      instruction->source = source;
      section->push_back(std::move(*instruction));
    }
  }
  return listing;
}

Listing disassemble(const Tool& nvdisasm, std::string_view cubin, const std::string& ptx_name,
                    std::chrono::duration<double> time_limit) {
  const TemporaryPath folder;
  write_file(folder / "input.cubin", cubin);
  const auto run = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {nvdisasm.path, "-c", "input.cubin"});
    const Completion completion = run_command(
        {.arguments = std::move(arguments), .time_limit = time_limit, .directory = folder.path()});
    if (!completion.succeeded()) {
      throw Error("nvdisasm " + describe(completion) + ": " +
                  std::string(trim(before(completion.output, "\n"))));
    }
    return read_listing(completion.output);
  };
  Listing listing = run({ptx_name.empty() ? "-gi" : "-gp"});
  Listing counted_live = run({"-plr", "-lrm", "count"});
  for (auto& [function, instructions] : listing) {
    const std::vector<SassInstruction>& live = counted_live[function];
    for (SassInstruction& instruction : instructions) {
      const auto same =
          std::ranges::lower_bound(live, instruction.offset, {}, &SassInstruction::offset);
      if (same != live.end() && same->offset == instruction.offset) {
        instruction.live_registers = same->live_registers;
      }
      if (!ptx_name.empty() && !instruction.source.empty()) {
        instruction.source = {{ptx_name, instruction.source.front().line}};
      }
    }
  }
  return listing;
}

} // namespace ptxres
