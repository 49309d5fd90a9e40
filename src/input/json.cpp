#include "ptxres/input/json.h"

#include "ptxres/input/json_outline.h"
#include "ptxres/support/demangle.h"
#include "ptxres/support/format.h"

#include "ptxres/support/text.h"
#include "ptxres/toolchain/command_line.h"

#include <filesystem>
#include <nlohmann/json.hpp>

namespace ptxres {
namespace {

using Json = nlohmann::json;

/// `text` is the source's from `offset` on, but for `cut`.
Json parse_json(const SourceText& source, std::string_view text, std::size_t offset,
                Stretch cut = {}) {
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::size_t at = offset + error.byte - 1;
    throw source.error_at(at + (at >= cut.offset ? cut.size : 0),
                          "not valid JSON: " +
                              std::string(before(after(error.what(), ": "), "; last read")));
  } catch (const Json::exception& error) {
    throw Error("not valid JSON: " + std::string(after(error.what(), "] ")),
                {.file = source.name()});
  }
}

Json parse_json(const SourceText& source) {
  outline_json(source, {});
  return parse_json(source, source.text(), 0);
}

/// A JSON value that knows its place, for errors. A missing or null member reads as absent.
class Node {
public:
  Node(const Json* value, const Node* parent, std::string_view key, std::size_t index = 0)
      : value_(value != nullptr && value->is_null() ? nullptr : value), parent_(parent), key_(key),
        index_(index) {}

  explicit operator bool() const { return value_ != nullptr; }

  Node operator[](std::string_view key) const {
    if (!holds(&Json::is_object, "an object")) {
      return {nullptr, this, key};
    }
    const auto member = value_->find(key);
    return {member == value_->end() ? nullptr : &*member, this, key};
  }

  /// `first` is the number of the first element, if earlier ones were read apart.
  template <typename Visit> void each(const Visit& visit, std::size_t first = 0) const {
    for (std::size_t i = 0; holds(&Json::is_array, "an array") && i < value_->size(); ++i) {
      visit(Node(&(*value_)[i], this, {}, first + i));
    }
  }

  [[nodiscard]] std::string text() const {
    return holds(&Json::is_string, "a string") ? value_->get<std::string>() : "";
  }
  [[nodiscard]] bool flag() const {
    return holds(&Json::is_boolean, "true or false") && value_->get<bool>();
  }
  [[nodiscard]] std::int64_t integer() const {
    return holds(&Json::is_number_integer, "an integer") ? value_->get<std::int64_t>() : 0;
  }
  [[nodiscard]] std::optional<std::uint64_t> number() const {
    return holds(&Json::is_number_unsigned, "a whole number that is not negative")
               ? std::optional(value_->get<std::uint64_t>())
               : std::nullopt;
  }
  [[nodiscard]] std::uint32_t line() const {
    return static_cast<std::uint32_t>(number().value_or(0));
  }
  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> all;
    each([&](const Node& item) { all.push_back(item.text()); });
    return all;
  }

  /// The enumerator whose name this is.
  template <typename Enum>
  [[nodiscard]] Enum one_of(std::span<const std::string_view> names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) {
      throw fault("a name such as " + std::string(names.front()));
    }
    return static_cast<Enum>(found - names.begin());
  }

  [[nodiscard]] Error fault(const std::string& wanted) const {
    std::string place;
    for (const Node* node = this; node->parent_ != nullptr; node = node->parent_) {
      place.insert(0, node->key_.empty() ? formatted("[{}]", node->index_)
                                         : formatted(".{}", node->key_));
    }
    return Error(formatted("{} must be {}", place.empty() ? "the document" : place, wanted));
  }

private:
  bool holds(bool (Json::*is_kind)() const noexcept, const char* wanted) const {
    if (value_ != nullptr && !(value_->*is_kind)()) {
      throw fault(wanted);
    }
    return value_ != nullptr;
  }

  const Json* value_;
  const Node* parent_;
  std::string_view key_;
  std::size_t index_;
};

Figures figures_in(const Node& node) {
  Figures figures;
  for (const MetricInfo& info : metric_table) {
    figures.set(info.metric, node[info.name].number());
  }
  return figures;
}

MetricSet metrics_in(const Node& node) {
  MetricSet metrics;
  for (const std::string& name : node.texts()) {
    if (const std::optional<Metric> metric = find_metric(name)) {
      metrics.add(*metric);
    }
  }
  return metrics;
}

std::optional<Arch> arch_in(const Node& node) {
  const std::optional<Arch> arch = parse_arch(node.text());
  if (node && !arch) {
    throw node.fault("an architecture such as sm_80");
  }
  return arch;
}

std::optional<Block> block_in(const Node& node) {
  return node ? std::optional(require_block(node.text())) : std::nullopt;
}

Location location_in(const Node& node) {
  return {node["file"].text(), node["line"].line(), node["column"].line()};
}

/// A baseline keeps only each slot's kind, name and size.
Layout layout_in(const Node& node, const std::string& owner = {}) {
  Layout layout;
  node.each([&](const Node& slot) {
    layout.push_back(
        {.kind = slot["kind"] ? slot["kind"].one_of<SlotKind>(slot_kind_names) : SlotKind::variable,
         .referenced = !slot["referenced"] || slot["referenced"].flag(),
         .line = slot["line"].line(),
         .offset = size_of(layout),
         .size = slot["size"].number().value_or(0),
         .align = std::max<std::uint64_t>(slot["align"].number().value_or(1), 1),
         .element_size = slot["element_size"].number().value_or(0),
         .name = slot["name"].text(),
         .owner = slot["owner"] ? slot["owner"].text() : owner,
         .reason = slot["reason"].text(),
         .source = location_in(slot["source"])});
  });
  return layout;
}

Ledger ledger_in(const Node& row) {
  const Node predicted = row["predicted"];
  const Node layout = row["layout"];
  const Node details = row["details"];
  // A baseline has `usage` alone, and lists as estimates only those that `usage` holds.
  return {.figures = figures_in(predicted ? predicted : row["usage"]),
          .estimates = metrics_in(row["estimates"]),
          .shared = layout_in(layout["shared"]),
          .param = layout_in(layout["param"], row["name"].text()),
          .local = layout_in(layout["local"]),
          .dynamic_arrays = details["dynamic_arrays"].texts(),
          .reorder_saving = details["reorder_saving_bytes"].number().value_or(0),
          .virtual_registers = details["virtual_registers"].number().value_or(0),
          .unbounded_stack = details["unbounded_stack"].text()};
}

Measurement measurement_in(const Node& row) {
  const Node details = row["details"];
  Measurement measured{.source = row["measured"]["source"].one_of<Source>(source_names),
                       .figures = figures_in(row["measured"]),
                       .provisional = row["provisional"].flag(),
                       .lmem_bytes = details["lmem_bytes"].number()};
  details["constant_banks"].each([&](const Node& bank) {
    measured.banks[bank["bank"].line()] = bank["size"].number().value_or(0);
  });
  if (const Node terms = details["smem_terms"]) {
    measured.smem_terms = {terms["first"].number().value_or(0),
                           terms["second"].number().value_or(0)};
  }
  return measured;
}

Kernel kernel_in(const Node& row, std::size_t module_count) {
  const Node bounds = row["bounds"];
  Kernel kernel{.name = row["name"].text(),
                .demangled =
                    row["demangled"] ? row["demangled"].text() : demangle(row["name"].text()),
                .id = row["id"].text(),
                .path = row["path"].text(),
                .module = row["module"].number().value_or(0),
                .arch = arch_in(row["arch"]),
                .target = arch_in(row["target"]),
                .location = row["location"] ? location_in(row["location"])
                                            : Location{.file = row["path"].text()},
                .usage = figures_in(row["usage"]),
                .lower_bounds = metrics_in(row["lower_bounds"]),
                .limits = figures_in(row["limits"]),
                .bounds = {block_in(bounds["required_block"]), block_in(bounds["max_block"]),
                           bounds["min_blocks"].number(), bounds["max_registers"].number()},
                .block = block_in(bounds["given_block"])};
  if (kernel.name.empty() || kernel.usage == Figures()) {
    throw row.fault("a kernel, with a name and a usage");
  }
  if (kernel.module >= module_count) {
    throw row["module"].fault("an index into modules");
  }
  if (row["predicted"] || (!row["measured"] && row["layout"])) {
    kernel.predicted = ledger_in(row);
  }
  if (row["measured"]) {
    kernel.measured = measurement_in(row);
  }
  row["differences"].each([&](const Node& item) {
    if (const std::optional<Metric> metric = find_metric(item["metric"].text())) {
      kernel.differences.push_back(
          {*metric, item["delta"].integer(), item["cause"].text(), item["message"].text()});
    }
  });
  row["callees"].each([&](const Node& item) {
    kernel.callees.push_back({item["name"].text(), item["local_bytes"].number(),
                              item["frame_bytes"].number(), item["spill_store_bytes"].number(),
                              item["spill_load_bytes"].number()});
  });
  return kernel;
}

ModuleInfo module_in(const Node& node) {
  const Node toolchain = node["toolchain"];
  return {.path = node["path"].text(),
          .member = node["member"].text(),
          .arch = arch_in(node["arch"]),
          .ptx_version = parse_version(node["ptx_version"].text()),
          .toolchain = {toolchain["tool"].text(), toolchain["version"].text(),
                        toolchain["options"].text()},
          .ledger = {layout_in(node["layout"]["const"]), layout_in(node["layout"]["global"]),
                     node["unused_shared"].texts()}};
}

/// Verdicts are left out, since this run gives its own.
void add_finding(const Node& node, Report& report) {
  const std::optional<Rule> rule = find_rule(node["rule"].text());
  if (!rule || info_of(*rule).kind == RuleKind::verdict ||
      (rule == Rule::unknown_figure && node["row"]) || rule == Rule::baseline_mismatch ||
      rule == Rule::unused_selector) {
    return;
  }
  const std::optional<std::uint64_t> row = node["row"].number();
  report.findings.push_back({.rule = *rule,
                             .message = node["message"].text(),
                             .location = location_in(node),
                             .kernel = node["kernel"].text(),
                             .row = row < report.kernels.size() ? row : std::nullopt,
                             .metric = find_metric(node["metric"].text()),
                             .value = node["value"].number(),
                             .limit = node["limit"].number(),
                             .count = node["count"].number().value_or(1)});
}

} // namespace

Report read_saved_report(const SourceText& source) {
  // As a tree, a report takes eight times its size, so its rows are parsed one at a time.
  const JsonOutline outline = outline_json(source, "kernels");
  const std::string_view text = source.text();
  const Stretch cut = outline.cut;
  const Json json = parse_json(
      source, std::string(text.substr(0, cut.offset)).append(text.substr(cut.offset + cut.size)), 0,
      cut);
  const Node root(&json, nullptr, {});
  const std::optional<std::uint64_t> version =
      json.is_object() ? root["schema_version"].number() : std::nullopt;
  if (version > schema_version) {
    throw Error(
        formatted("its schema_version is {}, and this ptxres reads up to {}; upgrade ptxres",
                  version.value_or(0), schema_version));
  }
  if (version.value_or(0) == 0 || !root["kernels"]) {
    throw Error("JSON, but not a ptxres report: it needs schema_version and kernels");
  }
  Report report;
  root["modules"].each([&](const Node& node) { report.modules.push_back(module_in(node)); });
  if (!root["modules"]) {
    report.modules.emplace_back();
  }
  const Node kernels = root["kernels"];
  const auto add_row = [&](const Node& node) {
    report.kernels.push_back(kernel_in(node, report.modules.size()));
  };
  for (const Stretch element : outline.elements) {
    const Json row = parse_json(source, text.substr(element.offset, element.size), element.offset);
    add_row(Node(&row, &kernels, {}, report.kernels.size()));
  }
  kernels.each(add_row, report.kernels.size());
  root["findings"].each([&](const Node& node) { add_finding(node, report); });
  report.omitted_rows = root["omitted_rows"].number().value_or(0);
  return report;
}

CompileDatabase read_compile_database(const SourceText& source) {
  namespace fs = std::filesystem;
  const Json json = parse_json(source);
  CompileDatabase database;
  Node(&json, nullptr, {}).each([&](const Node& entry) {
    const std::vector<std::string> words =
        entry["arguments"] ? entry["arguments"].texts() : split_command(entry["command"].text());
    if (words.empty() || !entry["file"]) {
      throw entry.fault("a compile command, with a file and a command or arguments");
    }
    const fs::path directory =
        fs::absolute(source.name()).parent_path() / entry["directory"].text();
    const std::string path = (directory / entry["file"].text()).lexically_normal();
    const std::span<const std::string> nvcc = nvcc_invocation(words);
    const bool is_cuda =
        has_extension(path, ".cu") || std::ranges::any_of(words, [](const std::string& word) {
          return is_one_of(word, {"cu", "-x=cu", "--x=cu", "cuda"});
        });
    if (is_cuda && nvcc.empty()) {
      database.skipped.push_back(path);
    } else if (is_cuda) {
      database.commands.push_back({path, nvcc.front(), {nvcc.begin() + 1, nvcc.end()}, directory});
    }
  });
  return database;
}

std::optional<TritonLaunch> read_triton_metadata(const SourceText& source) {
  if (!contains(source.text(), "\"num_warps\"")) {
    return std::nullopt;
  }
  const Json json = parse_json(source);
  const Node root(&json, nullptr, {});
  const std::optional<std::uint64_t> warps = root["num_warps"].number();
  const std::optional<std::uint64_t> shared = root["shared"].number();
  if (!warps || !shared) {
    return std::nullopt;
  }
  return TritonLaunch{*shared, block_of(std::min(*warps, Block::largest_extent) * warp_size)};
}

} // namespace ptxres
