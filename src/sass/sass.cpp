#include "ptxres/sass/sass.h"

#include "ptxres/binary/cubin.h"
#include "ptxres/ptx/parser.h"
#include "ptxres/sass/instruction_mix.h"
#include "ptxres/sass/loops.h"
#include "ptxres/support/parallel.h"
#include "ptxres/support/text.h"
#include "ptxres/tools/nvdisasm.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

void mark_spills(std::vector<SassInstruction>& instructions, const std::vector<SpillSite>& sites) {
  for (const SpillSite& site : sites) {
    const auto instruction =
        std::ranges::lower_bound(instructions, site.offset, {}, &SassInstruction::offset);
    if (instruction != instructions.end() && instruction->offset == site.offset) {
      instruction->spill_store_bytes = site.store_bytes;
      instruction->spill_load_bytes = site.load_bytes;
    }
  }
}

void total_by_line(Disassembly& result, bool spills_are_marked) {
  // Keyed from the outermost line in, so that inlined code follows the line that calls it.
  std::map<std::vector<std::pair<std::string, std::uint32_t>>, LineUsage> lines;
  std::uint64_t stores = 0;
  std::uint64_t loads = 0;
  for (const SassInstruction& instruction : result.instructions) {
    std::vector<std::pair<std::string, std::uint32_t>> key;
    for (const Location& link : instruction.source) {
      key.emplace(key.begin(), link.file, link.line);
    }
    LineUsage& line =
        lines.try_emplace(std::move(key), LineUsage{.source = instruction.source}).first->second;
    ++line.instructions;
    const std::string_view text = instruction.text;
    const std::string_view mnemonic =
        before(before(text.starts_with('@') ? trim(after(text, " ")) : text, " "), ".");
    if (instruction.spill_store_bytes + instruction.spill_load_bytes != 0) {
      line.spill_loop_depth = std::max(line.spill_loop_depth, {instruction.loop_depth});
    } else {
      line.local_stores += mnemonic == "STL" ? 1U : 0U;
      line.local_loads += mnemonic == "LDL" ? 1U : 0U;
    }
    line.spill_store_bytes += instruction.spill_store_bytes;
    line.spill_load_bytes += instruction.spill_load_bytes;
    line.peak_live_registers = std::max(line.peak_live_registers, instruction.live_registers);
    result.peak_live_registers = std::max(result.peak_live_registers, instruction.live_registers);
    stores += instruction.spill_store_bytes;
    loads += instruction.spill_load_bytes;
  }
  for (auto& [key, line] : lines) {
    result.lines.push_back(std::move(line));
  }
  if (spills_are_marked) {
    result.spill_store_bytes = stores;
    result.spill_load_bytes = loads;
  }
}

std::vector<Disassembly> disassemble_module(const Report& report, std::span<const std::size_t> rows,
                                            const Artifact& artifact, const Tool& nvdisasm,
                                            const ToolOptions& tools) {
  const SourceText source(artifact.ptx_name, artifact.ptx);
  const bool has_ptx = !source.text().empty();
  const ptx::Module module =
      has_ptx ? ptx::parse(source, ptx::Detail::instructions) : ptx::Module();
  std::map<std::string_view, const ptx::Function*> functions;
  for (const ptx::Function& function : module.functions) {
    functions.emplace(function.name, &function);
  }
  Cubin cubin = read_cubin(ByteView(artifact.cubin.bytes));
  Disassembled code =
      disassemble(nvdisasm, artifact.cubin.bytes,
                  has_ptx && module.files.empty() ? artifact.ptx_name : "", tools.time_limit);
  Listing& listing = code.listing;
  std::vector<Disassembly> results;
  for (const std::size_t row : rows) {
    const Kernel& kernel = report.kernels[row];
    Disassembly result{.row = row,
                       .instructions = std::move(listing[kernel.name]),
                       .why_no_live_registers = code.why_no_live_registers};
    while (!result.instructions.empty() && result.instructions.back().text.starts_with("NOP")) {
      result.instructions.pop_back(); // Padding.
    }
    for (std::size_t at = 0; const std::uint64_t depth : loop_depths(result.instructions)) {
      result.instructions[at++].loop_depth = depth;
    }
    mark_spills(result.instructions, cubin.spill_sites[kernel.name]);
    const auto recorded = std::ranges::find(cubin.kernels, kernel.name, &MeasuredKernel::name);
    total_by_line(result, recorded != cubin.kernels.end() &&
                              recorded->measurement.figures[Metric::spill_store_bytes]);

    // The section holds the callees too, unless they were compiled on their own.
    std::vector<const ptx::Function*> compiled;
    const auto include = [&](const std::string& name) {
      if (functions.contains(name) && (name == kernel.name || !listing.contains(name))) {
        compiled.push_back(functions.at(name));
      }
    };
    include(kernel.name);
    for (const Callee& callee : kernel.callees) {
      include(callee.name);
    }
    result.mix = instruction_mix(compiled, result.instructions);
    results.push_back(std::move(result));
  }
  return results;
}

} // namespace

Disassemblies disassemble_rows(const Report& report, const ToolOptions& tools) {
  const std::optional<Tool> nvdisasm = locate_tool("nvdisasm", tools.nvdisasm);
  if (!nvdisasm) {
    return {.findings = {{.rule = Rule::tool_failed,
                          .message = missing_tool_message("nvdisasm", tools.nvdisasm)}}};
  }
  std::vector<Finding> findings;
  std::vector<std::vector<std::size_t>> rows(report.modules.size());
  for (std::size_t row = 0; row < report.kernels.size(); ++row) {
    if (const std::size_t module = report.kernels[row].module;
        report.modules[module].artifact && !report.modules[module].artifact->cubin.bytes.empty()) {
      rows[module].push_back(row);
    } else {
      findings.push_back(
          finding_at(report, row, Rule::not_measurable, "there is no machine code to disassemble"));
    }
  }
  std::vector<std::vector<Disassembly>> parts(rows.size());
  std::vector<std::optional<Finding>> failures(rows.size());
  parallel_for(rows.size(), tools.jobs, [&](std::size_t module) {
    try {
      if (!rows[module].empty()) {
        parts[module] = disassemble_module(report, rows[module], *report.modules[module].artifact,
                                           *nvdisasm, tools);
      }
    } catch (const Error& error) {
      failures[module] = finding_of(error, report.modules[module].origin.path, Rule::tool_failed);
    }
  });
  std::vector<Disassembly> results;
  for (std::size_t module = 0; module < rows.size(); ++module) {
    std::ranges::move(parts[module], std::back_inserter(results));
    if (std::optional<Finding>& failure = failures[module]) {
      findings.push_back(std::move(*failure));
    }
  }
  if (results.empty() && std::ranges::none_of(report.observations, &Finding::is_open) &&
      std::ranges::none_of(findings, &Finding::is_open)) {
    findings.push_back(
        {.rule = Rule::no_kernels, .message = "no kernel has machine code to disassemble"});
  }
  return {std::move(results), std::move(findings)};
}

} // namespace ptxres
