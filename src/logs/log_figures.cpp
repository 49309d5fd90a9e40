#include "ptxres/logs/log_figures.h"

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

/// Returns whether the text is one whole field, known or not.
bool read_field(std::string_view field, LogFigures& figures) {
  field = trim(field);
  if (!consume(field, "Used ")) {
    consume(field, "used ");
  }
  const std::optional<std::uint64_t> value = consume_number(field);
  const std::optional<std::uint64_t> second =
      consume(field, "+") ? consume_number(field) : std::nullopt;
  field = trim(field);
  if (!value) {
    return false;
  }
  if (consume(field, "bytes cmem[")) {
    const std::optional<std::uint64_t> bank = consume_number(field);
    if (bank) {
      figures.banks[static_cast<unsigned>(*bank)] = *value;
    }
    return bank.has_value();
  }
  for (const auto& [label, member] : fields) {
    if (field.starts_with(label)) {
      figures.*member = value;
      figures.smem_second = member == &LogFigures::smem ? second : figures.smem_second;
      return field == label;
    }
  }
  return std::ranges::all_of(field, [](char c) { return is_letter(c) || c == ' '; }) &&
         !std::string_view("bytes cmem").starts_with(field) &&
         std::ranges::none_of(fields,
                              [&](const auto& row) { return row.first.starts_with(field); });
}

/// A tool puts a space after each comma, so one between digits is a person's, as in `40,000`.
std::string without_digit_groups(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_in_number =
        i != 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (text[i] != ',' || !is_in_number) {
      plain += text[i];
    }
  }
  return plain;
}

/// The figures that the architecture decides. `module_known` is whether the module's line was seen.
void apply_arch(Measurement& measured, Arch arch, bool module_known) {
  const MemoryModel& memory = traits_of(arch).memory;
  Figures& figures = measured.figures;
  const std::uint64_t shared = figures[Metric::shared_bytes].value_or(0);
  const bool is_from_cubin = measured.source == Source::nvlink || measured.source == Source::cubin;
  if (is_from_cubin && memory.recorded_reserve != 0 && shared >= memory.recorded_reserve) {
    figures.set(Metric::shared_bytes, shared - memory.recorded_reserve);
  }
  // From sm_90 on ptxas prints no bank, and before sm_30 it prints them with each kernel.
  const bool banks_printed = is_from_cubin || memory.recorded_reserve == 0;
  if (const auto bank = measured.banks.find(memory.user_const_bank); bank != measured.banks.end()) {
    figures.set(Metric::const_bytes, bank->second);
  } else if (banks_printed && (module_known || arch.number < 30)) {
    figures.set(Metric::const_bytes, 0);
  }
}

} // namespace

LogFigures parse_figures(std::string_view text, bool ended) {
  LogFigures figures;
  bool intact = true;
  // Fields come in a fixed order, and smem and the banks are the last that matter.
  bool complete = false;
  const std::string list = without_digit_groups(before(text, "(target"));
  for (const std::string_view field : split(list, ',')) {
    intact &= read_field(field, figures);
    complete |= figures.smem || (intact && !figures.banks.empty());
  }
  figures.cut_short = !complete && (!intact || !ended || text.ends_with(','));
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
  // From sm_20 to sm_89 a whole line names bank 0, so one without it has been shortened.
  const bool may_lack_figures =
      used.cut_short || (!used.smem && used.banks.empty() && arch && arch->number >= 20 &&
                         traits_of(*arch).memory.recorded_reserve == 0);
  figures.set(Metric::stack_bytes, used.stack || used.cut_short ? used.stack : frame.frame);
  figures.set(Metric::spill_store_bytes, frame.spill_stores);
  figures.set(Metric::spill_load_bytes, frame.spill_loads);
  if (!may_lack_figures) {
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

Measurement assuming_arch(Measurement measured, Arch arch) {
  apply_arch(measured, arch, measured.figures[Metric::global_bytes].has_value());
  return measured;
}

} // namespace ptxres
