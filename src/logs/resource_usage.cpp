#include "ptxres/logs/log_figures.h"
#include "ptxres/logs/log_lines.h"
#include "ptxres/logs/paste.h"
#include "ptxres/support/text.h"

#include <utility>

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

Measurement measurement_of(const LogFigures& used, const LogFigures& module,
                           std::optional<Arch> arch, bool is_relocatable) {
  Measurement measured = measure(Source::cubin, arch, used, {}, module);
  measured.unbounded_stack = !used.stack;
  measured.provisional = is_relocatable;
  if (is_relocatable) { // The link adds the reserve.
    measured.figures.set(Metric::shared_bytes, used.smem);
  }
  return measured;
}

/// The reserve that was taken from a `SHARED` figure, though unlinked code would not include it.
std::uint64_t uncounted_shared(const LogFigures& used, const Measurement& measured) {
  return used.smem.value_or(0) - measured.figures[Metric::shared_bytes].value_or(0);
}

/// Why a `SHARED` figure may or may not include the reserve; empty if that is certain.
std::string_view why_ambiguous(const MeasuredKernel& kernel) {
  constexpr std::uint64_t reserve = 1024;
  if (!kernel.arch && kernel.measurement.figures[Metric::shared_bytes] >= reserve) {
    return "from sm_90 on, SHARED includes 1024 bytes that are not the kernel's; --arch settles it";
  }
  return kernel.measurement.uncounted_shared_bytes != 0
             ? "if this code was built with -dc and is not yet linked, its shared memory is 1024 "
               "bytes more than shown; the binary itself settles it"
             : "";
}

} // namespace

bool has_resource_usage(std::string_view text) {
  return contains(text, "REG:") && contains(text, "SHARED:");
}

bool is_from_cuobjdump(std::string_view text) {
  return contains_any(text, {"Fatbin elf code:", "Fatbin ptx code:"}) || has_resource_usage(text);
}

Log read_resource_usage(std::string_view text, const std::string& name) {
  Log log;
  MeasuredKernel next{.name = std::string(unnamed_kernel)};
  LogFigures module;
  std::optional<Arch> announced;
  bool is_ptx_entry = false;
  // Only the options of the PTX beside it prove that code is from before the device link. Such code
  // is also compressed by default, but so are most libraries.
  const bool is_relocatable = contains(text, "--compile-only");
  const bool may_be_unlinked = contains(text, "compressed") && !contains(text, "Fatbin ptx");
  for (std::uint32_t number = 1; !text.empty(); ++number, text = after(text, "\n")) {
    const std::string_view raw = before(text, "\n");
    const std::string plain =
        contains_any(raw, {"Fatbin", "arch", "Resource", "GLOBAL:", "Function", "REG:"})
            ? unwrapped_line(raw)
            : "";
    std::string_view line = plain;
    if (line.starts_with("Fatbin ")) {
      is_ptx_entry = line.starts_with("Fatbin ptx");
    } else if (consume(line, "arch = ")) {
      next.arch = announced = is_ptx_entry ? std::nullopt : parse_arch(line);
    } else if (line == "Resource usage:") {
      next.arch = std::exchange(announced, {}); // A bare cubin's listing has none.
    } else if (line.starts_with("GLOBAL:")) {
      module = figures_in(line);
      ++next.module;
    } else if (line.ends_with(':') && consume(line, "Function ")) {
      next.name = line.substr(0, line.size() - 1);
    } else if (line.starts_with("REG:")) {
      const LogFigures used = figures_in(line);
      // Device functions are listed too, and only a kernel has bank 0.
      if (used.registers && used.smem && used.banks.contains(0)) {
        next.measurement = measurement_of(used, module, next.arch, is_relocatable);
        next.measurement.uncounted_shared_bytes =
            may_be_unlinked ? uncounted_shared(used, next.measurement) : 0;
        if (const std::string_view why = why_ambiguous(next);
            !why.empty() && log.findings.empty()) {
          log.findings.push_back({.rule = Rule::ambiguous_figure,
                                  .message = std::string(why),
                                  .location = {name, number}});
        }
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
