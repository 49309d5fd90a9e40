#include "ptxres/join/launch.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/kernel_table.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/path.h"
#include "ptxres/support/sequence.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {
namespace {

constexpr std::array compared_metrics{Metric::shared_bytes, Metric::const_bytes,
                                      Metric::param_bytes};
using Rows = std::vector<const Kernel*>;

std::string describe_sources(const Sheet& sheet, const Rows& rows) {
  std::set<std::string> sources;
  for (const Kernel* kernel : rows) {
    if (kernel->measured) {
      const std::string& version = sheet.modules[kernel->module].toolchain.version;
      const Source source = kernel->measured->source;
      sources.insert(source == Source::ptxas     ? std::string(trim("ptxas " + version))
                     : source == Source::nvlink  ? "nvlink"
                     : source == Source::log     ? "the log"
                     : source == Source::profile ? "the profiler"
                                                 : "the cubin");
    }
  }
  const bool predicted = std::ranges::any_of(
      rows, [](const Kernel* kernel) { return kernel->predicted && kernel->measured; });
  if (sources.empty()) {
    return is_from_baseline(*rows.front()) ? "as a baseline saved them" : "predicted from the PTX";
  }
  return formatted("{}measured by {}", predicted ? "predicted = " : "",
                   join(std::vector(sources.begin(), sources.end()), " and "));
}

/// The file, or the folder that holds them all, and the architecture if they share one. A path that
/// is too long for a terminal loses its middle; in a pipe it stays whole.
std::string title_of(const Rows& rows, const Terminal& terminal) {
  const Kernel& first = *rows.front();
  std::string_view path = first.path;
  for (const Kernel* kernel : rows) {
    while (!path.empty() && kernel->path != path &&
           !kernel->path.starts_with(std::string(path) + '/')) {
      path = folder_of(path);
    }
  }
  std::string title = path.empty() ? counted(rows.size(), "kernel") : std::string(path);
  if (first.arch &&
      std::ranges::all_of(rows, [&](const Kernel* kernel) { return kernel->arch == first.arch; })) {
    title += ", " + to_string(*first.arch);
    title += first.gpus.size() == 1 && !selects(first.gpus.front().arch, *first.arch)
                 ? " on " + first.gpus.front().label
                 : "";
  }
  return terminal.wraps ? elided_between_words(title, terminal.width - 1) : title;
}

/// For sentences, each with its architecture where there are several.
std::vector<std::string> names_of(const Sheet& sheet, const Rows& rows) {
  constexpr std::size_t name_width = 60;
  std::vector<std::string> names = row_names(sheet, rows, name_width);
  if (std::ranges::any_of(
          rows, [&](const Kernel* kernel) { return kernel->arch != rows.front()->arch; })) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      names[i] += formatted(" [{}]", arch_label(rows[i]->arch));
    }
  }
  return names;
}

/// One for each file, but one for all of Triton's cache.
std::vector<Rows> sections_of(const Sheet& sheet) {
  std::vector<Rows> sections;
  std::map<std::string_view, std::size_t> index;
  for (const Kernel& kernel : sheet.kernels) {
    const std::size_t at =
        index.try_emplace(is_from_cache(kernel) ? std::string_view() : kernel.path, sections.size())
            .first->second;
    (at == sections.size() ? sections.emplace_back() : sections[at]).push_back(&kernel);
  }
  return sections;
}

/// A remark under a table. Those that differ only in their kernel are counted.
struct Remark {
  std::size_t row;
  std::string text;
};

void write_remarks(Output& out, const Terminal& terminal, const Sheet& sheet, const Rows& rows,
                   const std::vector<Remark>& remarks) {
  if (remarks.empty()) {
    return;
  }
  constexpr std::size_t most_remarks = 24;
  const std::vector<std::string> names = names_of(sheet, rows);
  std::map<std::string_view, std::size_t> uses;
  for (const Remark& remark : remarks) {
    ++uses[remark.text];
  }
  out << '\n';
  std::size_t written = 0;
  std::size_t left_out = 0;
  for (const Remark& remark : remarks) {
    const std::size_t count = std::exchange(uses[remark.text], 0);
    if (count != 0 && ++written <= most_remarks) {
      write_paragraph(out, terminal, 0,
                      formatted("{}{}: {}", names[remark.row],
                                count == 1 ? "" : formatted(" and {} more", count - 1),
                                remark.text));
    } else {
      left_out += count;
    }
  }
  if (left_out != 0) {
    write_paragraph(
        out, terminal, 0,
        formatted(
            "There are {} more such remarks; explain --kernel NAME gives those of one kernel.",
            left_out));
  }
}

std::vector<Remark> gap_remarks(const Rows& rows) {
  std::vector<Remark> remarks;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Difference& difference : rows[i]->differences) {
      if (std::ranges::count(compared_metrics, difference.metric) != 0) {
        remarks.push_back(
            {i, formatted("{} is {:+} on the prediction: {}.", info_of(difference.metric).label,
                          difference.delta, difference.message)});
      }
    }
  }
  return remarks;
}

/// An opt-in or a caveat is always worth saying. A short report with no failure to read first also
/// says what would gain a block.
std::vector<Remark> launch_remarks(const Rows& rows, bool few_rows) {
  std::vector<Remark> remarks;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Kernel& kernel = *rows[i];
    const std::optional<Launch>& launch = kernel.launch;
    if (few_rows && inference_of(kernel) != nullptr && lacks_dynamic_size(kernel)) {
      remarks.push_back({i, describe_dynamic(kernel)});
    }
    const bool is_loser = kernel.variant && kernel.variant->chosen == false;
    if (launch && launch->launches() && !is_loser &&
        (is_remarkable(kernel) ||
         (few_rows && (kernel.settings.block ||
                       (kernel.occupancy.is_exact() && !describe_gain(*launch).empty()))))) {
      remarks.push_back({i, describe_launch(kernel)});
    }
  }
  return remarks;
}

/// Explains the marks that the table used, and gives the limits behind its percentages.
void write_legend(Output& out, const Terminal& terminal, const Sheet& sheet, const Legend& marks,
                  bool is_grouped) {
  std::vector<std::string> limits;
  for (const Metric metric : compared_metrics) {
    std::set<std::uint64_t> values;
    std::vector<std::string> texts;
    for (const Kernel& kernel : sheet.kernels) {
      if (const std::optional<std::uint64_t> limit = notable_limit(kernel, metric);
          limit && values.insert(*limit).second) {
        texts.push_back(std::to_string(*limit));
      }
    }
    if (!texts.empty()) {
      limits.push_back(formatted("{} {}", info_of(metric).label, join(texts, " or ")));
    }
  }
  std::string legend = limits.empty()
                           ? "Sizes in bytes."
                           : formatted("Sizes in bytes; % of the limit ({}).", join(limits, ", "));
  const auto explain = [&](std::string_view sentence, const auto& applies) {
    legend += std::ranges::any_of(sheet.kernels, applies) ? sentence : "";
  };
  legend += marks.text().empty() ? "" : ' ' + marks.text();
  explain(" Where the block size is not known, occupancy is for the best one.",
          [](const Kernel& kernel) { return kernel.launch && kernel.launch->block_is_best; });
  explain(" Spills are stores/loads.",
          [](const Kernel& kernel) { return kernel.usage[Metric::spill_store_bytes] > 0; });
  std::map<std::string_view, const Kernel*> first_rows;
  explain(" A blank under a figure means the same on every architecture.",
          [&](const Kernel& kernel) {
            const Kernel& first = *first_rows.try_emplace(kernel.name, &kernel).first->second;
            return is_grouped && first.arch != kernel.arch && first.path == kernel.path;
          });
  if (sheet.omitted_rows != 0) {
    legend += formatted(" --top left out {} of the {} rows.", sheet.omitted_rows,
                        sheet.omitted_rows + sheet.kernels.size());
  }
  write_footer(out, terminal, legend);
}

} // namespace

void write_report_text(Output& out, const Terminal& terminal, const Sheet& sheet,
                       std::span<const Gpu> gpus, bool keep_order) {
  constexpr std::size_t few = 12;
  if (sheet.kernels.empty()) {
    return; // A finding says why.
  }
  Legend legend;
  write_launch_table(out, terminal, sheet, legend);
  const std::vector<Rows> sections =
      keep_order ? std::vector<Rows>{addresses_of(sheet.kernels)} : sections_of(sheet);
  for (const Rows& rows : sections) {
    const std::string title = title_of(rows, terminal);
    const std::string sources = describe_sources(sheet, rows);
    out << (&rows == sections.data() ? "" : "\n") << painted(terminal, Ink::bold, title)
        << (title.size() + sources.size() + 2 > terminal.width ? ":\n" : ": ") << printable(sources)
        << "\n\n";
    write_kernel_table(out, terminal, sheet, rows,
                       keep_order ? RowOrder::as_given : RowOrder::grouped, legend);
    std::vector<Remark> remarks = gap_remarks(rows);
    if (gpus.size() < 2) {
      append_moving(remarks,
                    launch_remarks(rows, sheet.kernels.size() <= few && sheet.tally.over == 0));
    }
    write_remarks(out, terminal, sheet, rows, remarks);
  }
  // For plain architectures it would only repeat the rows' own occupancy.
  if (gpus.size() > 1 &&
      std::ranges::any_of(gpus, [](const Gpu& gpu) { return find_gpu(gpu.label).has_value(); })) {
    out << '\n';
    write_gpu_table(out, terminal, sheet, gpus, legend);
  }
  write_legend(out, terminal, sheet, legend, !keep_order);
}

} // namespace ptxres
