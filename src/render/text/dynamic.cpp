#include "ptxres/render/text/dynamic.h"

#include "ptxres/names/demangle.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

std::string_view why_unsettled(Unsettled cause, bool has_block) {
  switch (cause) {
  case Unsettled::block:
    return has_block
               ? "The size follows the block's shape, so --block settles it, as 16x16 or 256x1."
               : "The size depends on the block, so --block may settle it; --dynamic-smem or "
                 "--launches gives the size.";
  case Unsettled::argument:
    return "The size follows an argument or data, so only --dynamic-smem or --launches can give "
           "it.";
  case Unsettled::unseen:
    return "No address in it is known from the code; --dynamic-smem or --launches gives the size.";
  case Unsettled::tensor_map:
    return "It ends with a TMA copy, whose size the host sets; --dynamic-smem or --launches gives "
           "the size.";
  case Unsettled::too_long:
    break;
  }
  return "The code is too long to follow to its end; --dynamic-smem or --launches gives the size.";
}

std::string time_text(double seconds) {
  return seconds >= 1      ? formatted("{:.2f} s", seconds)
         : seconds >= 1e-3 ? formatted("{:.2f} ms", seconds * 1e3)
                           : formatted("{:.2f} us", seconds * 1e6);
}

std::string size_text(const LaunchRecord& record) {
  return record.dynamic_shared_bytes
             ? (record.rounding_bytes != 0 ? "~" : "") + figure_text(record.dynamic_shared_bytes)
             : "?";
}

std::vector<Cell> cells_of(const Kernel& kernel, const LaunchRecord& record) {
  const std::optional<std::uint64_t> fixed = kernel.usage[Metric::shared_bytes];
  const std::optional<std::uint64_t> total = fixed && record.dynamic_shared_bytes
                                                 ? *fixed + *record.dynamic_shared_bytes
                                                 : record.total_shared_bytes;
  return {{},
          {record.seconds ? time_text(*record.seconds) : ""},
          {figure_text(record.count)},
          {record.block ? to_string(*record.block) : "?"},
          {record.cluster ? figure_text(record.cluster) : ""},
          {record.dynamic_shared_bytes ? size_text(record) : ""},
          {total ? (record.rounding_bytes != 0 ? "~" : "") + figure_text(total) : "?"}};
}

} // namespace

std::string describe_dynamic(const Kernel& kernel) {
  const Inference* const inference = inference_of(kernel);
  const Bound dynamic = bound_of(kernel, Metric::dynamic_shared_bytes);
  if (dynamic.is_exact() && dynamic.least != 0 && !kernel.usage[Metric::dynamic_shared_bytes]) {
    return formatted("It touches {} bytes of dynamic shared memory, and no path touches more.",
                     dynamic.least);
  }
  if (!lacks_dynamic_size(kernel)) {
    return {};
  }
  if (inference == nullptr) {
    return formatted("It {} dynamic shared memory; --dynamic-smem or --launches gives the size.",
                     kernel.predicted ? "has" : "may have");
  }
  const std::uint64_t least = kernel.usage[Metric::dynamic_shared_min_bytes].value_or(0);
  const std::uint64_t likely = kernel.usage[Metric::dynamic_shared_likely_bytes].value_or(0);
  std::string text =
      least == 0 ? "It has dynamic shared memory"
                 : formatted("It touches at least {} bytes of dynamic shared memory", least);
  text += dynamic.most ? formatted(", and no path touches more than {} bytes.", *dynamic.most)
          : inference->unsettled
              ? formatted(". {}", why_unsettled(*inference->unsettled, inference->knows_block()))
          : likely == least ? ", and no known address reaches further."
                            : formatted(", and likely needs {} bytes.", likely);
  if (const std::optional<std::uint64_t> occupancy = kernel.occupancy.likely) {
    text += occupancy == 0 ? formatted(" With {} bytes it cannot launch.", likely)
                           : formatted(" With {} bytes, occupancy is at most {}.", likely,
                                       percent_text(occupancy_fraction(*occupancy)));
  }
  return text;
}

std::string describe(const LaunchRecord& record) {
  if (const std::optional<LaunchSite>& site = record.site) {
    return formatted("as <<<?, {}, {}>>>{} by {}", record.block ? to_string(*record.block) : "?",
                     size_text(record),
                     record.cluster ? formatted(" in clusters of {}", *record.cluster) : "",
                     site->function.empty() ? formatted("the code at {:#x}", site->address)
                                            : plain_name(site->function));
  }
  std::string text = record.block ? "in blocks of " + to_string(*record.block) : "in any block";
  text += record.cluster ? formatted(" in clusters of {}", *record.cluster) : "";
  text += record.dynamic_shared_bytes ? formatted(" with {} dynamic bytes", size_text(record))
          : record.total_shared_bytes
              ? formatted(" with {} shared bytes in all", *record.total_shared_bytes)
              : "";
  text += record.count ? ", " + counted(*record.count, "time") : "";
  text += record.seconds ? " in " + time_text(*record.seconds) : "";
  return text + formatted(" ({})", recorder_names.at(static_cast<std::size_t>(record.source)));
}

void write_dynamic_notes(Output& out, const Terminal& terminal, const Kernel& kernel) {
  if (const std::string sentences = describe_dynamic(kernel); !sentences.empty()) {
    write_paragraph(out, terminal, 2, sentences);
  }
  for (const LaunchRecord& record : kernel.launches) {
    write_paragraph(out, terminal, 2, formatted("It is launched {}.", describe(record)));
  }
}

void write_launch_table(Output& out, const Terminal& terminal, const Sheet& sheet, Legend& legend) {
  constexpr std::size_t figures_width = 62;
  std::vector<const Kernel*> ran;
  for (const Kernel& kernel : sheet.kernels) {
    if (has_run(kernel)) {
      ran.push_back(&kernel);
    }
  }
  if (ran.empty()) {
    return;
  }
  Table table{.columns = {{"kernel", Align::left, 0},
                          {"time"},
                          {"launches"},
                          {"block"},
                          {"cluster"},
                          {"dynamic"},
                          {"shared"},
                          {"occupancy"}}};
  const std::vector<std::string> names =
      short_names(ran, std::max(terminal.width, figures_width + 18) - figures_width);
  for (std::size_t i = 0; i < ran.size(); ++i) {
    const std::size_t first = table.rows.size();
    for (const LaunchRecord& record : ran[i]->launches) {
      if (record.count) {
        table.rows.emplace_back(cells_of(*ran[i], record)).emplace_back();
      }
    }
    table.rows[first].front() = {names[i]};
    table.rows[first].back() = ran[i]->launch ? occupancy_cell(*ran[i], false) : Cell();
  }
  out << painted(terminal, Ink::bold, counted(ran.size(), "kernel") + " ran")
      << ", each with its lowest occupancy\n\n";
  legend.add(table);
  write_name_table(out, terminal, table);
  out << '\n';
}

} // namespace ptxres
