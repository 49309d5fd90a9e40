#include "ptxres/support/text.h"
#include "ptxres/toolchain/log_figures.h"
#include "ptxres/toolchain/paste.h"

namespace ptxres {
namespace {

/// `REG:40 STACK:0 SHARED:5120 LOCAL:0 CONSTANT[0]:536`, or a module's `GLOBAL:0 CONSTANT[3]:64`.
LogFigures figures_in(std::string_view line) {
  LogFigures figures;
  for (const std::string_view field : split(line, ' ')) {
    std::string_view key = before(field, ":");
    const std::optional<std::uint64_t> value = parse_number(trim(after(field, ":")));
    figures.registers = key == "REG" ? value : figures.registers;
    figures.stack = key == "STACK" ? value : figures.stack;
    figures.smem = key == "SHARED" ? value : figures.smem;
    figures.gmem = key == "GLOBAL" ? value : figures.gmem;
    if (value && consume(key, "CONSTANT[")) {
      figures.banks[static_cast<unsigned>(consume_number(key).value_or(0))] = *value;
    }
  }
  return figures;
}

} // namespace

bool is_from_cuobjdump(std::string_view text) {
  return contains_any(text, {"Fatbin elf code:", "Fatbin ptx code:"}) ||
         (contains(text, "REG:") && contains(text, " SHARED:"));
}

Log read_resource_usage(std::string_view text, const std::string& name) {
  Log log;
  MeasuredKernel next{.name = std::string(unnamed_kernel)};
  LogFigures module;
  for (std::uint32_t number = 1; !text.empty(); ++number, text = after(text, "\n")) {
    std::string_view line = trim(before(text, "\n"));
    if (consume(line, "arch = ")) {
      next.arch = parse_arch(line);
    } else if (line.starts_with("GLOBAL:")) {
      module = figures_in(line);
      ++next.module;
    } else if (line.ends_with(':') && consume(line, "Function ")) {
      next.name = line.substr(0, line.size() - 1);
    } else if (line.starts_with("REG:")) {
      const LogFigures used = figures_in(line);
      // Device functions are listed too, and only a kernel has bank 0.
      if (used.registers && used.smem && used.banks.contains(0)) {
        next.measurement = measure(Source::cubin, next.arch, used, {}, module);
        next.measurement.unbounded_stack = !used.stack;
        log.kernels.push_back(next);
      } else if (!contains(line, "SAMPLER:")) {
        log.omissions.push_back(
            {Rule::unattributed, "its line of figures is cut short", {name, number}, next.name});
      }
      next.name = unnamed_kernel;
      log.recognised = true;
    }
  }
  return log;
}

} // namespace ptxres
