#include "ptxres/toolchain/log_figures.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

using Field = std::optional<std::uint64_t> LogFigures::*;

constexpr auto fields = std::to_array<std::pair<std::string_view, Field>>({
    {"registers", &LogFigures::registers},
    {"barriers", &LogFigures::barriers},
    {"bytes smem", &LogFigures::smem},
    {"bytes lmem", &LogFigures::lmem},
    {"bytes gmem", &LogFigures::gmem},
    {"bytes cumulative stack size", &LogFigures::stack},
    {"stack", &LogFigures::stack},
    {"bytes stack frame", &LogFigures::frame},
    {"bytes spill stores", &LogFigures::spill_stores},
    {"bytes spill loads", &LogFigures::spill_loads},
});

/// The figures that the architecture decides. `module_known` is whether the module's line was seen.
void apply_arch(Measurement& measured, Arch arch, bool module_known) {
  const MemoryModel& memory = traits_of(arch).memory;
  Figures& figures = measured.figures;
  const std::uint64_t shared = figures[Metric::shared_bytes].value_or(0);
  if (measured.source == Source::nvlink && memory.recorded_reserve != 0 &&
      shared >= memory.recorded_reserve) {
    figures.set(Metric::shared_bytes, shared - memory.recorded_reserve);
  }
  // From sm_90 on ptxas prints no bank, and before sm_30 it prints them with each kernel.
  const bool banks_printed = measured.source == Source::nvlink || memory.recorded_reserve == 0;
  if (const auto bank = measured.banks.find(memory.user_const_bank); bank != measured.banks.end()) {
    figures.set(Metric::const_bytes, bank->second);
  } else if (banks_printed && (module_known || arch.number < 30)) {
    figures.set(Metric::const_bytes, 0);
  }
}

} // namespace

LogFigures parse_figures(std::string_view text) {
  LogFigures figures;
  figures.cut_short = text.ends_with(',');
  for (std::string_view field : split(before(text, "("), ',')) {
    field = trim(field);
    if (!consume(field, "Used ")) {
      consume(field, "used ");
    }
    const std::optional<std::uint64_t> value = consume_number(field);
    const std::optional<std::uint64_t> second =
        consume(field, "+") ? consume_number(field) : std::nullopt;
    field = trim(field);
    const auto* const known =
        std::ranges::find_if(fields, [&](const auto& row) { return field.starts_with(row.first); });
    if (value && known != fields.end()) {
      figures.*known->second = value;
      figures.smem_second = known->second == &LogFigures::smem ? second : figures.smem_second;
    } else if (value && consume(field, "bytes cmem[")) {
      figures.banks[static_cast<unsigned>(consume_number(field).value_or(0))] = *value;
    } else {
      figures.cut_short |= std::string_view("used").starts_with(field) ||
                           std::ranges::any_of(fields, [&](const auto& row) {
                             return row.first.starts_with(field);
                           });
    }
  }
  return figures;
}

Measurement measure(Source source, std::optional<Arch> arch, const LogFigures& used,
                    const LogFigures& frame, const LogFigures& module) {
  Measurement measured{.source = source, .banks = used.banks, .lmem_bytes = used.lmem};
  measured.banks.insert(module.banks.begin(), module.banks.end());
  Figures& figures = measured.figures;
  figures.set(Metric::registers, used.registers);
  figures.set(Metric::barriers, used.barriers);
  figures.set(Metric::global_bytes, module.gmem);
  figures.set(Metric::frame_bytes, frame.frame);
  figures.set(Metric::stack_bytes, used.stack ? used.stack : frame.frame);
  figures.set(Metric::spill_store_bytes, frame.spill_stores);
  figures.set(Metric::spill_load_bytes, frame.spill_loads);
  if (used.smem || !used.cut_short) {
    // A second term of 16 is the system bytes, which the first may leave out. Any other is within
    // it.
    const std::uint64_t first = used.smem.value_or(0);
    figures.set(
        Metric::shared_bytes,
        saturating_add(first, used.smem_second == sm1x_system_bytes ? sm1x_system_bytes : 0));
    if (used.smem_second) {
      measured.smem_terms = {first, *used.smem_second};
    }
  }
  if (used.banks.contains(0)) {
    figures.set(Metric::cmem0_bytes, used.banks.at(0));
  }
  if (arch) {
    apply_arch(measured, *arch, module.gmem.has_value());
  } else if (module.gmem && !used.smem_second) {
    figures.set(Metric::const_bytes, module.banks.contains(3) ? module.banks.at(3) : 0);
  }
  return measured;
}

bool has_ambiguous_smem(const MeasuredKernel& kernel) {
  const auto& terms = kernel.measurement.smem_terms;
  // The first term cannot include the 16 bytes if it is smaller than them.
  return !kernel.arch && terms && terms->second == sm1x_system_bytes &&
         terms->first >= sm1x_system_bytes;
}

void assume_arch(MeasuredKernel& kernel, Arch arch) {
  kernel.arch = arch;
  apply_arch(kernel.measurement, arch,
             kernel.measurement.figures[Metric::global_bytes].has_value());
}

} // namespace ptxres
