#include "ptxres/profile/profile.h"
#include "ptxres/support/csv.h"
#include "ptxres/support/error.h"
#include "ptxres/support/format.h"
#include "ptxres/support/quantity.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <bit>
#include <cmath>

/// `ncu --csv`. Its details page has a row for each metric of a launch. Its raw page has a column
/// for each, under a row of units.
namespace ptxres {
namespace {

using Row = std::vector<std::string>;

struct Cell {
  std::string_view value;
  std::string_view unit;
};

Error foreign_number(Cell cell) {
  return Error(
      formatted("'{}' is not a number as ncu writes them in an English locale", cell.value));
}

double number_in(Cell cell) {
  // Commas group thousands. One that does not is a decimal comma, which must not be dropped.
  const std::vector<std::string_view> groups = split(before(cell.value, "."), ',');
  const bool is_grouped =
      groups.empty() || std::all_of(groups.begin() + 1, groups.end(),
                                    [](std::string_view group) { return group.size() == 3; });
  constexpr double largest = 1e15;
  const std::optional<double> number = parse_decimal(replace_all(cell.value, ",", ""));
  if (!number || !is_grouped || *number < 0 || *number > largest) {
    throw foreign_number(cell);
  }
  return *number;
}

double scale_of(std::string_view unit,
                std::initializer_list<std::pair<std::string_view, double>> scales) {
  for (const auto& [spellings, scale] : scales) {
    if (is_listed(before(unit, "/"), spellings)) {
      return scale;
    }
  }
  throw Error(formatted("the unit '{}' is unknown here; export with --print-units base", unit));
}

struct Size {
  std::uint64_t bytes = 0;
  std::uint64_t rounding = 0;
};

/// `4.10 Kbyte` is anything within 5 of 4100. Of those sizes, 4096 is the one that a program would
/// choose: it has the most factors of two.
Size size_in(Cell cell) {
  const double scale = scale_of(
      cell.unit, {{"byte B", 1}, {"Kbyte KB", 1e3}, {"Mbyte MB", 1e6}, {"Kibyte KiB", 1024}});
  // Bytes are whole, so a point before three digits groups thousands.
  if (scale == 1 && after(cell.value, ".").size() == 3) {
    throw foreign_number(cell);
  }
  const auto middle =
      static_cast<std::uint64_t>(std::llround(std::min(number_in(cell) * scale, 1e15)));
  // Whole numbers are printed without their two zeros.
  const auto decimals =
      static_cast<double>(std::max<std::size_t>(after(cell.value, ".").size(), 2));
  const auto margin = static_cast<std::uint64_t>(scale / std::pow(10, decimals) / 2);
  if (margin == 0 || middle <= margin) {
    return {middle, 0};
  }
  const std::uint64_t high = middle + margin;
  const std::uint64_t bytes = high & ~(std::bit_floor((middle - margin - 1) ^ high) - 1);
  return {bytes, std::max(high - bytes, bytes - (middle - margin))};
}

void take_metric(std::string_view name, Cell cell, Recording& recording) {
  LaunchRecord& launch = recording.launch;
  const auto rounded_size = [&] {
    const Size size = size_in(cell);
    launch.rounding_bytes = std::max(launch.rounding_bytes, size.rounding);
    return size.bytes;
  };
  if (is_one_of(cell.value, {"", "n/a", "nan", "no data"})) {
    return;
  }
  if (is_one_of(name,
                {"Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic"})) {
    launch.dynamic_shared_bytes = rounded_size();
  } else if (is_one_of(name,
                       {"Static Shared Memory Per Block", "launch__shared_mem_per_block_static"})) {
    recording.static_shared_bytes = size_in(cell).bytes;
  } else if (is_one_of(name, {"Registers Per Thread", "launch__registers_per_thread"})) {
    recording.registers = static_cast<std::uint64_t>(number_in(cell));
  } else if (is_one_of(name, {"Cluster Size", "launch__cluster_size"}) && number_in(cell) >= 1) {
    launch.cluster = static_cast<std::uint64_t>(number_in(cell));
  } else if (is_one_of(name, {"Block Size", "launch__block_size"}) && !launch.block) {
    launch.block = block_of(static_cast<std::uint64_t>(number_in(cell)));
  } else if (is_one_of(name, {"Duration", "gpu__time_duration.sum"})) {
    launch.seconds = number_in(cell) * scale_of(cell.unit, {{"ns nsecond", 1e-9},
                                                            {"us usecond", 1e-6},
                                                            {"ms msecond", 1e-3},
                                                            {"s second", 1}});
  }
}

/// `9.0`, which a spreadsheet saves as `9`.
std::optional<Arch> arch_in(std::string_view capability) {
  return capability.empty()
             ? std::nullopt
             : parse_arch(std::to_string(std::llround(number_in({capability, {}}) * 10)));
}

/// The fields without the spaces around them.
Row trimmed(Row row) {
  for (std::string& field : row) {
    field = std::string(trim(field));
  }
  return row;
}

/// `(256, 1, 1)`, which each launch's row has.
bool is_dimensions(std::string_view field) {
  return field.starts_with('(') && block_in_text(field).has_value();
}

class Page {
public:
  explicit Page(Row header) : header_(std::move(header)) {}

  void read_row(Row row) {
    const bool is_details = has_column("Metric Name");
    // On the details page, only a rule's row has the last columns.
    const bool is_short =
        row.size() <= (is_details ? column_of("Metric Value") : header_.size() - 1);
    if (!parse_number(row.front())) { // The units, the header again, or a message.
      if (!is_short && !row.front().empty() && std::ranges::count_if(row, is_dimensions) != 0) {
        throw Error(
            "other text is mixed into this row; ncu's --log-file keeps the program's output apart");
      }
      if (units_.empty() && row.size() == header_.size() && row.front().empty()) {
        units_ = std::move(row);
      }
      return;
    }
    if (is_short) {
      throw Error(formatted("this row is cut short, after {}", counted(row.size(), "field")));
    }
    const auto field = [&](std::string_view name) {
      return column_of(name) < row.size() ? std::string_view(row[column_of(name)]) : "";
    };
    if (!is_details || row.front() != id_) {
      finish_launch();
      id_ = row.front();
      current_ = {.kernel = std::string(field("Kernel Name")),
                  .arch = arch_in(field("CC")),
                  .launch = {.block = block_in_text(field("Block Size")), .count = 1}};
    }
    if (is_details) {
      take_metric(field("Metric Name"), {field("Metric Value"), field("Metric Unit")}, current_);
    }
    for (std::size_t column = 0; !is_details && column < header_.size(); ++column) {
      take_metric(header_[column],
                  {row[column], column < units_.size() ? std::string_view(units_[column]) : ""},
                  current_);
    }
  }

  std::vector<Recording> finish() {
    finish_launch();
    return tally_.take();
  }

private:
  [[nodiscard]] std::size_t column_of(std::string_view name) const {
    return static_cast<std::size_t>(std::ranges::find(header_, name) - header_.begin());
  }
  [[nodiscard]] bool has_column(std::string_view name) const {
    return column_of(name) < header_.size();
  }

  void finish_launch() {
    if (!current_.kernel.empty()) {
      tally_.add(std::exchange(current_, {}));
    }
  }

  Row header_;
  Row units_;
  std::string id_;
  Recording current_;
  Tally tally_;
};

} // namespace

std::vector<Recording> read_ncu_csv(const std::string& name, const Pieces& text) {
  CsvReader reader(text);
  try {
    // The profiled program's own output can come first, even on the header's line.
    Row row = reader.next_row(false);
    while (!row.empty() && (!trim(row.front()).ends_with("ID") ||
                            std::ranges::count(trimmed(row), "Kernel Name") == 0)) {
      row = reader.next_row(false);
    }
    if (row.empty()) {
      throw Error("it has no launch records: it is not the output of ncu --csv, nor a trace from "
                  "PyTorch or JAX",
                  {.file = name});
    }
    Page page(trimmed(std::move(row)));
    while (!(row = reader.next_row(true)).empty()) {
      if (reader.is_cut_short()) {
        throw Error("this row is cut short, inside quotes");
      }
      page.read_row(trimmed(std::move(row)));
    }
    return page.finish();
  } catch (const Error& error) {
    throw Error(error.what(),
                error.location.file.empty() ? Location{name, reader.line()} : error.location);
  }
}

} // namespace ptxres
