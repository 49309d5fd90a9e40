#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

/// "k.cu:7 > :3 > util.cuh:2", from the kernel's own line in to the inlined one. A chain that is
/// too long loses links from its middle.
std::string chain_text(InlineChain chain, std::size_t width = std::string::npos) {
  for (bool is_cut = false;; is_cut = true) {
    std::string text;
    for (std::size_t at = chain.size(); at-- > 0;) {
      const bool follows_cut = is_cut && at + 2 == chain.size();
      const bool same_file =
          at + 1 < chain.size() && chain[at].file == chain[at + 1].file && !follows_cut;
      text += formatted("{}{}:{}",
                        text.empty()  ? ""
                        : follows_cut ? " > ... > "
                                      : " > ",
                        same_file ? "" : file_name(chain[at].file), chain[at].line);
    }
    if (chain.size() <= 2 || text.size() <= width) {
      return chain.empty() ? "(no line information)" : text;
    }
    chain.erase(chain.end() - 2);
  }
}

std::string nonzero(std::uint64_t value) { return value == 0 ? "" : std::to_string(value); }

void write_summary(Output& out, const Terminal& terminal, const Kernel& kernel,
                   const Disassembly& code) {
  write_paragraph(out, terminal, 2,
                  formatted("Registers: {}{} physical{}.",
                            kernel.predicted ? formatted("{} virtual in the PTX, ",
                                                         kernel.predicted->virtual_registers)
                                             : "",
                            figure_text(kernel.usage[Metric::registers]),
                            code.peak_live_registers
                                ? formatted(", at most {} live at once", *code.peak_live_registers)
                                : ""));
  if (!code.why_no_live_registers.empty()) {
    write_paragraph(out, terminal, 2,
                    formatted("Live registers are missing, as for any cubin in which a kernel has "
                              "255, or from some older toolkits: {}",
                              code.why_no_live_registers));
  }
  if (!code.spill_store_bytes) {
    write_paragraph(out, terminal, 2,
                    "Spills: this cubin does not mark them; ptxas 12.6 and later do.");
    return;
  }
  std::string text = formatted("Spills: {} bytes of stores and {} of loads.",
                               *code.spill_store_bytes, figure_text(code.spill_load_bytes));
  if (code.spill_store_bytes != kernel.usage[Metric::spill_store_bytes] ||
      code.spill_load_bytes != kernel.usage[Metric::spill_load_bytes]) {
    text += formatted(" ptxas counts {} and {}; the rest are in callees, which save registers "
                      "without marking them.",
                      figure_text(kernel.usage[Metric::spill_store_bytes]),
                      figure_text(kernel.usage[Metric::spill_load_bytes]));
  }
  write_paragraph(out, terminal, 2, text);
  if (std::ranges::all_of(code.lines, [](const LineUsage& line) { return line.source.empty(); })) {
    write_paragraph(out, terminal, 2, "Compile with -lineinfo to see source lines.");
  }
}

/// Every line that uses local memory, and the few with the most live registers, or else
/// instructions.
void write_lines(Output& out, const Terminal& terminal, const Disassembly& code) {
  constexpr std::size_t busiest = 10;
  std::vector<const LineUsage*> ranked = addresses_of(code.lines);
  std::ranges::stable_sort(ranked, std::greater(), [&](const LineUsage* line) {
    return line->peak_live_registers.value_or(code.peak_live_registers ? 0 : line->instructions);
  });
  ranked.resize(std::min(ranked.size(), busiest));
  Table table{.columns = {{"line", Align::left},
                          {"instructions"},
                          {"peak live"},
                          {"spill stores"},
                          {"loads"},
                          {"loop depth"},
                          {"other local"}}};
  for (const LineUsage& line : code.lines) {
    const bool has_locals = line.local_stores + line.local_loads != 0;
    if (line.spill_loop_depth || has_locals || std::ranges::count(ranked, &line) != 0) {
      table.rows.push_back(
          {{chain_text(line.source,
                       terminal.width - std::min(terminal.width / 2 + 8, std::size_t{72}))},
           {figure_text(line.instructions)},
           {code.peak_live_registers ? figure_text(line.peak_live_registers) : ""},
           {nonzero(line.spill_store_bytes), Ink::yellow},
           {nonzero(line.spill_load_bytes), Ink::yellow},
           {line.spill_loop_depth ? figure_text(line.spill_loop_depth) : "",
            line.spill_loop_depth > 0 ? Ink::red : Ink::plain},
           {has_locals ? formatted("{} st, {} ld", line.local_stores, line.local_loads) : ""}});
    }
  }
  write_table(out, terminal, table);
  if (table.rows.size() < code.lines.size()) {
    write_paragraph(out, terminal, 2,
                    formatted("{} more, with no local memory; --json has all.",
                              code.lines.size() - table.rows.size()));
  }
}

void write_mix(Output& out, const Terminal& terminal, const Disassembly& code) {
  Table table{.columns = {{"instructions", Align::left}, {"bits"}, {"PTX"}, {"SASS"}}};
  for (const MixRow& row : code.mix) {
    table.rows.push_back(
        {{row.kind},
         {nonzero(row.bits)},
         {figure_text(row.ptx)},
         {figure_text(row.sass),
          row.bits != 0 && row.ptx && row.ptx != row.sass ? Ink::yellow : Ink::plain}});
  }
  write_table(out, terminal, table);
  write_legend_of(out, terminal, table);
}

void write_listing(Output& out, const Terminal& terminal, const Disassembly& code) {
  out << painted(terminal, Ink::dim, "  offset  live  instruction") << '\n';
  const InlineChain* shown = nullptr;
  for (const SassInstruction& instruction : code.instructions) {
    if (!instruction.source.empty() && (shown == nullptr || *shown != instruction.source)) {
      out << "  " << painted(terminal, Ink::bold, "// " + chain_text(instruction.source)) << '\n';
    }
    shown = &instruction.source;
    out << formatted("  {:>6x}  {:>4}  {}", instruction.offset,
                     figure_text(instruction.live_registers), printable(instruction.text));
    if (const std::uint64_t bytes = instruction.spill_store_bytes + instruction.spill_load_bytes;
        bytes != 0) {
      out << painted(terminal, Ink::yellow,
                     formatted("  <- spill {}, {} bytes, loop depth {}",
                               instruction.spill_store_bytes != 0 ? "store" : "load", bytes,
                               instruction.loop_depth));
    }
    out << '\n';
  }
}

} // namespace

void write_disassembly_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                            std::span<const Disassembly> kernels, bool listing) {
  const std::vector<std::string> titles = kernel_titles(terminal, sheet);
  for (const Disassembly& code : kernels) {
    out << (&code == kernels.data() ? "" : "\n");
    write_kernel_title(out, terminal, sheet.kernels[code.row], titles[code.row]);
    out << '\n';
    write_summary(out, terminal, sheet.kernels[code.row], code);
    out << '\n';
    write_lines(out, terminal, code);
    out << '\n';
    write_mix(out, terminal, code);
    if (listing) {
      out << '\n';
      write_listing(out, terminal, code);
    }
  }
}

} // namespace ptxres
