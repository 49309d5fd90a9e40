#include "ptxres/tools/nvdisasm.h"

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

/// Labels are numbered through the whole listing, and a branch can come before its label.
class Labels {
public:
  void define(std::string_view label) { pending_.push_back(label); }

  /// `line` is that of the section's last instruction.
  void note(std::vector<SassInstruction>& section, std::string_view line) {
    for (const std::string_view label : std::exchange(pending_, {})) {
      offsets_[label] = section.back().offset;
    }
    // ptxas can leave a long loop by a call to a plain label.
    const bool branches = contains_any(section.back().text, {"BRA", "BRX", "JMP", "JMX", "CALL"});
    for (std::size_t at = line.find(".L_"); branches && at != std::string_view::npos;
         at = line.find(".L_", at + 1)) {
      uses_.push_back(
          {&section, section.size() - 1, line.substr(at, line.find_first_of("),\" ", at) - at)});
    }
  }

  void resolve() const {
    for (const Use& use : uses_) {
      if (const auto known = offsets_.find(use.label); known != offsets_.end()) {
        (*use.section)[use.index].targets.push_back(known->second);
      }
    }
  }

private:
  struct Use {
    std::vector<SassInstruction>* section;
    std::size_t index;
    std::string_view label;
  };

  std::vector<std::string_view> pending_;
  std::map<std::string_view, std::uint64_t> offsets_;
  std::vector<Use> uses_;
};

/// Its fatal line, since a harmless warning can come first.
std::string_view complaint_in(std::string_view output) {
  const std::string_view fatal = after(after(output, "fatal"), ":");
  return trim(before(fatal.empty() ? output : fatal, "\n"));
}

} // namespace

Listing read_listing(std::string_view text) {
  Listing listing;
  std::vector<SassInstruction>* section = nullptr;
  InlineChain source;
  bool chain_continues = false;
  Labels labels;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (consume(line, ".section") && !line.starts_with("info")) {
      section = contains(line, ".text.") ? &listing[std::string(before(after(line, ".text."), ","))]
                                         : nullptr;
      source.clear();
    } else if (line.starts_with(".L_")) {
      labels.define(before(line, ":"));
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
      labels.note(*section, line);
    }
  }
  labels.resolve();
  return listing;
}

Disassembled disassemble(const Tool& nvdisasm, std::string_view cubin, const std::string& ptx_name,
                         std::chrono::duration<double> time_limit) {
  const TemporaryPath folder;
  write_file(folder / "input.cubin", cubin);
  const auto run = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {nvdisasm.path, "-c", "input.cubin"});
    const Completion completion = run_command(
        {.arguments = std::move(arguments), .time_limit = time_limit, .directory = folder.path()});
    if (!completion.succeeded()) {
      throw Error("nvdisasm " + describe(completion) + ": " +
                  std::string(complaint_in(completion.output)));
    }
    return read_listing(completion.output);
  };
  Listing listing = run({ptx_name.empty() ? "-gi" : "-gp"});
  Listing counted_live;
  std::string failure;
  try {
    counted_live = run({"-plr", "-lrm", "count"});
  } catch (const Error& error) {
    failure = error.what();
  }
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
  return {std::move(listing), std::move(failure)};
}

} // namespace ptxres
