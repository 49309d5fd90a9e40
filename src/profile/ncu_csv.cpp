#include "ptxres/profile/ncu_numbers.h"
#include "ptxres/profile/profile.h"
#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/io/csv.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <cmath>
#include <utility>

/// `ncu --csv`. A file holds a table for each run that was appended to it, among the output of the
/// profiled programs. A details page has a row for each metric of a launch. A raw page has a column
/// for each, under a row of units. A summary has a row for each metric of a group of launches.
namespace ptxres {
namespace {

using Fields = std::vector<std::string>;

struct Header {
  /// In lower case.
  Fields names;
  char separator = ',';
};

std::optional<Header> header_in(std::string_view line) {
  const std::string lower = lower_case(line);
  if (!contains(lower, "kernel name")) {
    return std::nullopt;
  }
  for (const char separator : {',', ';', '\t'}) {
    // A program's output that lacks its last line break runs into the header.
    const std::size_t first =
        std::min({lower.find(R"("id")"), lower.find(R"("process id")"), lower.find(R"("domain")")});
    const bool follows_output = first != std::string::npos && first != 0 &&
                                !trim(lower.substr(0, first)).ends_with(separator);
    Fields names = split_row(lower.substr(follows_output ? first : 0), separator).fields;
    const auto has = [&](std::string_view name) { return std::ranges::count(names, name) != 0; };
    if (has("kernel name") && (has("id") || has("invocations"))) {
      return Header{std::move(names), separator};
    }
  }
  return std::nullopt;
}

/// One metric of a group of launches. Outside a summary the group is one launch, and these agree.
struct Spread {
  NcuCell least;
  NcuCell most;
  NcuCell mean;
};

/// The launches that one or more rows describe.
struct LaunchGroup {
  /// The fields that tell its rows from the next group's.
  Fields identity;
  std::string first_metric;
  /// With the most of each figure, and the time of all the launches.
  Recording largest;
  RoundedSize least_dynamic;
  double mean_dynamic = 0;
};

bool is_absent(std::string_view value) {
  return is_one_of(value, {"", "n/a", "N/A", "nan", "NaN", "no data"});
}

void take_metric(std::string_view name, const Spread& metric, const NcuNumbers& numbers,
                 LaunchGroup& group) {
  Recording& recording = group.largest;
  LaunchRecord& launch = recording.launch;
  if (is_absent(metric.most.value)) {
    return;
  }
  if (is_one_of(name,
                {"dynamic shared memory per block", "launch__shared_mem_per_block_dynamic"})) {
    const RoundedSize size = numbers.size_in(metric.most);
    if (launch.dynamic_shared_bytes.value_or(size.bytes) != size.bytes) {
      throw Error("this launch has another size in an earlier row; keep the header of each run");
    }
    launch.dynamic_shared_bytes = size.bytes;
    launch.rounding_bytes = size.rounding;
    group.least_dynamic = numbers.size_in(metric.least);
    group.mean_dynamic = numbers.bytes_in(metric.mean);
  } else if (is_one_of(name,
                       {"static shared memory per block", "launch__shared_mem_per_block_static"})) {
    const RoundedSize size = numbers.size_in(metric.most);
    recording.static_shared_bytes = size.bytes;
    recording.static_rounding_bytes = size.rounding;
  } else if (is_one_of(name, {"registers per thread", "launch__registers_per_thread"})) {
    recording.registers = numbers.count_in(metric.most);
  } else if (is_one_of(name, {"cluster size", "launch__cluster_size"})) {
    const std::uint64_t blocks = numbers.count_in(metric.most);
    launch.cluster = blocks == 0 ? std::nullopt : std::optional(blocks);
  } else if (is_one_of(name, {"block size", "launch__block_size"}) && !launch.block) {
    launch.block = block_of(numbers.count_in(metric.most));
  } else if (is_one_of(name, {"duration", "gpu__time_duration.sum"})) {
    launch.seconds =
        numbers.seconds_in(metric.mean) * static_cast<double>(launch.count.value_or(1));
  }
}

/// Where a summary's sizes differ, its launches are shared between the least size and the most, in
/// the proportion that gives its average.
std::vector<Recording> recordings_of(const LaunchGroup& group) {
  const LaunchRecord& all = group.largest.launch;
  const std::uint64_t count = all.count.value_or(1);
  const std::uint64_t least = group.least_dynamic.bytes;
  const std::uint64_t most = all.dynamic_shared_bytes.value_or(0);
  if (most <= least || count < 2) {
    return {group.largest};
  }
  const auto launches = static_cast<double>(count);
  const double share =
      (group.mean_dynamic - static_cast<double>(least)) / static_cast<double>(most - least);
  const double large = std::clamp(std::round(share * launches), 1.0, launches - 1);
  const auto part = [&](RoundedSize size, double its_launches) {
    Recording recording = group.largest;
    recording.launch.dynamic_shared_bytes = size.bytes;
    recording.launch.rounding_bytes = size.rounding;
    recording.launch.count = static_cast<std::uint64_t>(its_launches);
    if (all.seconds) {
      recording.launch.seconds = *all.seconds * its_launches / launches;
    }
    return recording;
  };
  return {part(group.least_dynamic, launches - large), part({most, all.rounding_bytes}, large)};
}

/// `--print-metric-name` chooses among `LABEL`, `NAME` and `LABEL (NAME)`.
std::string metric_name(std::string_view field) {
  if (field.ends_with(')') && contains(field, "__")) {
    field.remove_suffix(1);
    field.remove_prefix(field.rfind('(') + 1);
  }
  return lower_case(field);
}

/// `9.0`, which a spreadsheet saves as `9` or `9,0`.
std::optional<Arch> arch_in(std::string_view capability) {
  if (is_absent(capability)) {
    return std::nullopt;
  }
  const std::optional<double> number = parse_decimal(replace_all(capability, ",", "."));
  const std::optional<Arch> arch =
      number ? parse_arch(formatted("{:.0f}", *number * 10)) : std::nullopt;
  if (!arch) {
    throw Error(formatted("'{}' is not a compute capability", capability));
  }
  return arch;
}

/// `(256, 1, 1)`, which each launch's row has.
bool is_dimensions(std::string_view field) {
  return field.starts_with('(') && block_in_text(field).has_value();
}

/// A program that ends with an error code has still had all its launches recorded, unless a signal
/// stopped it. ncu then gives the signal's number as the code.
bool says_ncu_failed(std::string_view line) {
  return line.starts_with("==ERROR==") &&
         (!contains(line, "application returned an error code") ||
          contains_any(line, {"(4)", "(6)", "(7)", "(8)", "(9)", "(11)", "(15)"}));
}

bool is_ncu_row(std::string_view line) {
  return std::ranges::count_if(split_row(line, ',').fields, is_dimensions) == 2;
}

std::string_view field_at(const Fields& fields, std::size_t column) {
  return column < fields.size() ? std::string_view(fields[column]) : "";
}

/// The fields up to the last that is not empty, since a spreadsheet fills each row up.
std::size_t filled_width(const Fields& fields) {
  return static_cast<std::size_t>(fields.rend() - std::ranges::find_if_not(fields.rbegin(),
                                                                           fields.rend(),
                                                                           &std::string::empty));
}

/// One table. Each line under its header is a launch's row, is known to be something else, or is
/// an error.
class Page {
public:
  Page(Header header, LaunchTally& tally) : header_(std::move(header)), tally_(&tally) {
    for (std::size_t column = 0; column < header_.names.size(); ++column) {
      columns_.emplace(header_.names[column], column);
    }
  }

  void read_line(std::string_view line, const Location& location) {
    const CsvRow row = split_row(line, header_.separator);
    if (is_launch(row)) {
      refuse(open_row_);
      refuse(stray_row_);
      aside_width_ = 0;
      open_row_ = row.is_open ? std::optional(location) : std::nullopt;
      read_launch(row.fields);
    } else if (open_row_ && std::ranges::none_of(row.fields, is_dimensions)) {
      open_row_ = row.is_open ? std::nullopt : open_row_; // An odd quote closes the field.
    } else if (is_units(row.fields)) {
      units_ = row.fields;
    } else {
      pass_over(row, line.starts_with('"'), location);
    }
  }

  /// `is_last` is false if another table follows, whose program may have printed a stray row.
  void finish(bool is_last) {
    refuse(open_row_);
    refuse(is_last ? stray_row_ : std::nullopt);
    finish_group();
  }

private:
  static constexpr const char* cut_short = "this row is cut short, or does not fit its header";

  static void refuse(const std::optional<Location>& row) {
    if (row) {
      throw Error(cut_short, *row);
    }
  }

  void finish_group() {
    if (group_) {
      for (Recording& recording : recordings_of(*group_)) {
        tally_->add(std::move(recording));
      }
    }
    group_.reset();
  }

  [[nodiscard]] bool has(std::string_view name) const { return columns_.contains(name); }
  [[nodiscard]] bool is_raw() const { return !has("metric name"); }
  [[nodiscard]] bool is_summary() const { return !has("id"); }

  /// Empty if the table or the row lacks it.
  [[nodiscard]] std::string_view field(const Fields& fields, std::string_view name) const {
    const auto column = columns_.find(name);
    return column == columns_.end() ? "" : field_at(fields, column->second);
  }

  [[nodiscard]] bool is_launch(const CsvRow& row) const {
    // On the details page only a rule's row has the last columns, and it can take several lines.
    const auto value = columns_.find("metric value");
    const std::size_t width = filled_width(header_.names);
    const std::size_t needed = value == columns_.end() ? width : value->second + 1;
    const std::string_view number = field(row.fields, is_summary() ? "invocations" : "id");
    return row.fields.size() - (row.is_open ? 1 : 0) >= needed &&
           (filled_width(row.fields) <= width || !field(row.fields, "rule name").empty()) &&
           !number.empty() && is_digit(number.front()) &&
           !field(row.fields, "kernel name").empty() &&
           (!has("block size") || !has("grid size") ||
            is_dimensions(field(row.fields, "block size")));
  }

  [[nodiscard]] bool is_units(const Fields& fields) const {
    return is_raw() && fields.size() > columns_.at("kernel name") && filled_width(fields) != 0 &&
           field(fields, "id").empty() && field(fields, "kernel name").empty() &&
           std::ranges::none_of(fields, [](const std::string& unit) {
             return !unit.empty() && (is_digit(unit.front()) || is_dimensions(unit));
           });
  }

  /// Messages, blank rows and a program's output hold no launch. Nor do the small tables, each with
  /// a header of its own, that `--print-details` puts among a launch's rows.
  void pass_over(const CsvRow& row, bool is_quoted, const Location& location) {
    const std::size_t width = filled_width(row.fields);
    const bool starts_as_launch = parse_number(row.fields.front()) || (is_quoted && row.is_open);
    if (std::ranges::any_of(row.fields, is_dimensions)) {
      throw Error(starts_as_launch || row.is_open
                      ? cut_short
                      : "other text is mixed into this row; ncu's --log-file keeps the program's "
                        "output apart");
    }
    if (!starts_as_launch) {
      aside_width_ = width;
    } else if (row.is_open || width != aside_width_ || width == 1) {
      if (is_quoted) {
        throw Error(cut_short);
      }
      stray_row_ = stray_row_.value_or(location);
    }
  }

  void read_launch(const Fields& fields) {
    const std::vector<std::pair<std::string, Spread>> metrics = metrics_in(fields);
    for (const auto& [name, metric] : metrics) {
      numbers_.learn_from(metric.most);
    }
    Fields identity;
    for (const char* const name : {"id", "process id", "host name", "device", "kernel name",
                                   "block size", "grid size", "invocations"}) {
      identity.emplace_back(field(fields, name));
    }
    // A summary can list one kernel twice in a row, as for two NVTX ranges.
    const std::string& first_metric = metrics.front().first;
    if (!group_ || is_raw() || identity != group_->identity ||
        (is_summary() && first_metric == group_->first_metric)) {
      finish_group();
      const std::uint64_t count =
          is_summary() ? numbers_.count_in({field(fields, "invocations"), {}}) : 1;
      group_ = {.identity = std::move(identity),
                .first_metric = first_metric,
                .largest = {.kernel = std::string(field(fields, "kernel name")),
                            .arch = arch_in(field(fields, "cc")),
                            .launch = {.block = block_in_text(field(fields, "block size")),
                                       .count = count}}};
    }
    for (const auto& [name, metric] : metrics) {
      take_metric(name, metric, numbers_, *group_);
    }
  }

  [[nodiscard]] std::vector<std::pair<std::string, Spread>> metrics_in(const Fields& fields) const {
    if (!is_raw()) {
      const auto cell = [&](std::string_view statistic) {
        return NcuCell{field(fields, is_summary() ? statistic : "metric value"),
                       field(fields, "metric unit")};
      };
      return {{metric_name(field(fields, "metric name")),
               {cell("minimum"), cell("maximum"), cell("average")}}};
    }
    std::vector<std::pair<std::string, Spread>> metrics;
    for (const auto& [name, column] : columns_) {
      const NcuCell cell{field_at(fields, column), field_at(units_, column)};
      metrics.emplace_back(name, Spread{cell, cell, cell});
    }
    return metrics;
  }

  Header header_;
  LaunchTally* tally_;
  std::map<std::string, std::size_t, std::less<>> columns_;
  Fields units_;
  NcuNumbers numbers_;
  std::optional<LaunchGroup> group_;
  /// The width of the latest line of text, which may be the header of a small table.
  std::size_t aside_width_ = 0;
  /// The first line that is either what is left of a launch's row, or a program's output.
  std::optional<Location> stray_row_;
  /// A row whose last field goes on in the next line.
  std::optional<Location> open_row_;
};

} // namespace

bool has_ncu_header(std::string_view text) {
  LineReader lines([&] { return std::exchange(text, {}); });
  while (const std::optional<std::string_view> line = lines.next()) {
    if (header_in(*line)) {
      return true;
    }
  }
  return false;
}

std::vector<Recording> read_ncu_csv(const std::string& name, const Pieces& text) {
  LineReader lines(text);
  LaunchTally tally;
  std::optional<Page> page;
  try {
    while (const std::optional<std::string_view> line = lines.next()) {
      if (says_ncu_failed(*line)) {
        throw Error(
            formatted("ncu failed, so launches may be missing: {}", trim(after(*line, " "))));
      }
      if (std::optional<Header> header = header_in(*line)) {
        if (page) {
          page->finish(false);
        }
        page.emplace(std::move(*header), tally);
      } else if (page) {
        page->read_line(*line, {name, lines.number()});
      } else if (is_ncu_row(*line)) {
        throw Error("this row has no header above it");
      }
    }
    if (!page) {
      throw Error("it has no launch records: it is not the output of ncu --csv, nor a trace from "
                  "PyTorch or JAX",
                  {.file = name});
    }
    page->finish(true);
    return tally.take();
  } catch (const Error& error) {
    throw Error(error.what(),
                error.location.file.empty() ? Location{name, lines.number()} : error.location);
  }
}

} // namespace ptxres
