#include "ptxres/store/store.h"

#include "ptxres/model/report.h"
#include "ptxres/names/demangle.h"
#include "ptxres/store/stored_json.h"
#include "ptxres/support/format.h"
#include "ptxres/support/io/json.h"
#include "ptxres/support/text.h"

#include <algorithm>

namespace ptxres {
namespace {

using Node = JsonNode;

std::uint32_t small_number(const Node& node) {
  return static_cast<std::uint32_t>(node.number().value_or(0));
}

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
  return {node["file"].text(), small_number(node["line"]), small_number(node["column"])};
}

/// A baseline keeps only each slot's kind, name and size.
Layout layout_in(const Node& node, const std::string& owner = {}) {
  Layout layout;
  node.each([&](const Node& slot) {
    layout.push_back({.kind = slot["kind"]
                                  ? static_cast<SlotKind>(slot["kind"].one_of(slot_kind_names))
                                  : SlotKind::variable,
                      .referenced = !slot["referenced"] || slot["referenced"].flag(),
                      .line = small_number(slot["line"]),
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

Inference inference_in(const Node& node, const Figures& usage) {
  const BlockSizes all{std::nullopt, usage[Metric::dynamic_shared_min_bytes].value_or(0),
                       usage[Metric::dynamic_shared_likely_bytes],
                       usage[Metric::dynamic_shared_max_bytes]};
  Inference inference{.version = node["version"].number().value_or(0),
                      .is_conditional = node["conditional"].flag(),
                      .furthest = location_in(node["furthest"]),
                      .opcode = node["opcode"].text()};
  node["minimums"].each([&](const Node& item) {
    inference.sizes.push_back({require_block(item["block"].text()),
                               item["bytes"].number().value_or(0),
                               item["likely_bytes"] ? item["likely_bytes"].number() : all.likely,
                               item["max_bytes"].number()});
  });
  if (inference.sizes.empty()) {
    inference.sizes = {all};
  }
  if (node["unsettled"]) {
    inference.unsettled = static_cast<Unsettled>(node["unsettled"].one_of(unsettled_names));
  }
  return inference;
}

LaunchRecord record_in(const Node& node) {
  const Node site = node["site"];
  return {.source = static_cast<Recorder>(node["source"].one_of(recorder_names)),
          .block = block_in(node["block"]),
          .dynamic_shared_bytes = node["dynamic_shared_bytes"].number(),
          .total_shared_bytes = node["total_shared_bytes"].number(),
          .rounding_bytes = node["rounding_bytes"].number().value_or(0),
          .is_of_other_build = node["other_build"].flag(),
          .cluster = node["cluster"].number(),
          .count = node["count"].number(),
          .seconds = node["seconds"] ? std::optional(node["seconds"].real()) : std::nullopt,
          .site = site ? std::optional(LaunchSite{site["function"].text(),
                                                  site["address"].number().value_or(0)})
                       : std::nullopt};
}

HostLaunches host_launches_in(const Node& node) {
  return {.gap = node["complete"].flag() ? LaunchGap::none
                 : node["gap"] ? static_cast<LaunchGap>(node["gap"].one_of(launch_gap_names))
                               : LaunchGap::code_not_followed,
          .opt_in_bytes = node["opt_in_bytes"].number(),
          .default_limit_may_apply = !node["always_opts_in"].flag()};
}

std::optional<bool> flag_in(const Node& node) {
  return node ? std::optional(node.flag()) : std::nullopt;
}

std::optional<std::vector<RegisterShare>> shares_in(const Node& node) {
  std::vector<RegisterShare> shares;
  node.each([&](const Node& item) {
    shares.push_back(
        {item["lowered_to"].number(), item["raised_to"].number(), item["varies"].flag()});
  });
  return node ? std::optional(std::move(shares)) : std::nullopt;
}

/// A baseline has `usage` alone, where the dynamic size can be a launch's.
Figures predictions_in(const Node& row) {
  if (row["predicted"]) {
    return figures_in(row["predicted"]);
  }
  Figures figures = figures_in(row["usage"]);
  const bool has_none = !row["inference"] && (figures[Metric::dynamic_shared_bytes] == 0 ||
                                              figures[Metric::dynamic_shared_max_bytes] == 0);
  figures.set(Metric::dynamic_shared_bytes,
              has_none ? std::optional<std::uint64_t>(0) : std::nullopt);
  return figures;
}

Ledger ledger_in(const Node& row) {

  const Node layout = row["layout"];
  const Node details = row["details"];
  return {.figures = predictions_in(row),
          .estimates = metrics_in(row["estimates"]),
          .shared = layout_in(layout["shared"]),
          .param = layout_in(layout["param"], row["name"].text()),
          .local = layout_in(layout["local"]),
          .dynamic_arrays = details["dynamic_arrays"].texts(),
          .inference = row["inference"]
                           ? std::optional(inference_in(row["inference"], figures_in(row["usage"])))
                           : std::nullopt,
          .reorder_saving = details["reorder_saving_bytes"].number().value_or(0),
          .virtual_registers = details["virtual_registers"].number().value_or(0),
          .unbounded_stack = details["unbounded_stack"].text(),
          .allocates_tensor_memory = details["allocates_tensor_memory"].flag(),
          .can_hold_more_columns =
              metrics_in(row["lower_bounds"]).has(Metric::tensor_memory_columns),
          .register_shares = shares_in(details["register_shares"])};
}

/// Also recovers what a report shows only by its effect on `usage`.
Measurement measurement_in(const Node& row, const KernelFacts& kernel) {
  const Node details = row["details"];
  const Node saved = row["measured"];
  Measurement measured{
      .source = static_cast<Source>(saved["source"].one_of(source_names)),
      .figures = figures_in(saved),
      .provisional = row["provisional"].flag(),
      .callee_spills_unknown = metrics_in(row["lower_bounds"]).has(Metric::spill_store_bytes),
      .may_use_dynamic = flag_in(details["may_use_dynamic"]),
      .allocates_tensor_memory = details["allocates_tensor_memory"].flag(),
      .reallocates_registers = details["register_shares"] ? std::optional(true) : std::nullopt,
      .lmem_bytes = details["lmem_bytes"].number()};
  const bool from_log = measured.source == Source::log || measured.source == Source::nvlink;
  measured.paired_by_name = details["paired_by_name"].flag() || (from_log && kernel.predicted);
  measured.unbounded_stack =
      !kernel.saved->usage[Metric::stack_bytes] &&
      measured
          .figures[measured.source == Source::cubin ? Metric::frame_bytes : Metric::stack_bytes];
  details["constant_banks"].each([&](const Node& bank) {
    measured.banks[small_number(bank["bank"])] = bank["size"].number().value_or(0);
  });
  if (const Node terms = details["smem_terms"]) {
    measured.smem_terms = {terms["first"].number().value_or(0),
                           terms["second"].number().value_or(0)};
  }
  std::ranges::copy_if(
      kernel.callees, std::back_inserter(measured.callees),
      [](const Callee& callee) { return callee.frame_bytes || callee.spill_store_bytes; });
  return measured;
}

KernelId id_in(const Node& node) {
  const std::string text = node.text();
  std::string_view rest = text;
  KernelId id;
  if (const std::size_t mark = rest.rfind('#');
      mark != std::string_view::npos && parse_number(rest.substr(mark + 1)) > 1) {
    id.ordinal = parse_number(rest.substr(mark + 1)).value_or(1);
    rest = rest.substr(0, mark);
  }
  id.hash = before(rest, "@");
  id.unit = contains(rest, "@") ? std::optional<std::string>(after(rest, "@")) : std::nullopt;
  return id;
}

Bound bound_in(const Node& node) {
  const auto* const reason = std::ranges::find(reason_names, node["reason"].text());
  return between(node["least"].number().value_or(0), node["most"].number(),
                 reason == reason_names.begin() || reason == reason_names.end()
                     ? Reason::unrecorded
                     : static_cast<Reason>(reason - reason_names.begin()),
                 node["likely"].number());
}

/// A baseline of release 1 lists its estimates, and not which other figures can be higher.
void migrate_bounds(const Node& row, Assessment& saved) {
  const MetricSet estimates = metrics_in(row["estimates"]);
  for (const MetricInfo& info : metric_table) {
    const std::optional<std::uint64_t> figure = saved.usage[info.metric];
    const bool can_be_higher =
        (info.gated_as == info.metric || info.metric == Metric::global_bytes) &&
        info.metric != Metric::param_bytes;
    if (figure && estimates.has(info.metric) && !is_inferred(info.metric)) {
      saved.ranges[info.metric] = between(0, std::nullopt, Reason::estimate, figure);
    } else if (figure && can_be_higher) {
      saved.ranges[info.metric] = between(*figure, std::nullopt, Reason::old_baseline);
    }
  }
}

Assessment assessment_in(const Node& row) {
  Assessment saved{.usage = figures_in(row["usage"]), .limits = figures_in(row["limits"])};
  const Node ranges = row["ranges"];
  for (const MetricInfo& info : metric_table) {
    if (const Node range = ranges[info.name]) {
      saved.ranges[info.metric] = bound_in(range);
    }
  }
  if (row["module"] && !row["predicted"] && !row["measured"]) {
    migrate_bounds(row, saved);
  }
  row["differences"].each([&](const Node& item) {
    if (const std::optional<Metric> metric = find_metric(item["metric"].text())) {
      const std::string cause = item["cause"].text();
      saved.differences.push_back({*metric, item["delta"].integer(),
                                   cause == unexplained ? "" : cause, item["message"].text()});
    }
  });
  return saved;
}

KernelFacts kernel_in(const Node& row) {
  const Node bounds = row["bounds"];
  const Node measured = row["measured"];
  // A report has the field for every row, and a baseline only where it means something.
  const bool shows_bounds =
      bounds && (row["predicted"] || !measured || measured["source"].text() == "cubin");
  KernelFacts kernel{
      .name = row["name"].text(),
      .demangled = row["demangled"] ? row["demangled"].text() : demangle(row["name"].text()),
      .path = row["path"].text(),
      .module = row["module"].number().value_or(0),
      .arch = arch_in(row["arch"]),
      .target = arch_in(row["target"]),
      .location =
          row["location"] ? location_in(row["location"]) : Location{.file = row["path"].text()},
      .bounds = {block_in(bounds["required_block"]), block_in(bounds["max_block"]),
                 bounds["min_blocks"].number(), bounds["max_registers"].number(),
                 bounds["required_cluster"].number(), bounds["max_cluster"].number(),
                 bounds["explicit_cluster"].flag(), shows_bounds},
      .settings = {.block = block_in(bounds["given_block"]),
                   .dynamic_shared_bytes = bounds["given_dynamic_shared_bytes"].number(),
                   .cluster = bounds["given_cluster"].number(),
                   .carveout = bounds["given_carveout"]
                                   ? std::min(bounds["given_carveout"].number(), {100})
                                   : std::nullopt},
      .has_other_launches = row["has_other_launches"].flag(),
      .id = id_in(row["id"]),
      .saved = std::make_shared<const Assessment>(assessment_in(row))};
  if (kernel.name.empty() || kernel.saved->usage == Figures()) {
    throw row.fault("a kernel, with a name and a usage");
  }
  row["callees"].each([&](const Node& item) {
    kernel.callees.push_back({item["name"].text(), item["local_bytes"].number(),
                              item["frame_bytes"].number(), item["spill_store_bytes"].number(),
                              item["spill_load_bytes"].number()});
  });
  for (const std::string& name : row["gpus"].texts()) {
    if (std::optional<Gpu> gpu = find_gpu(name)) {
      kernel.gpus.push_back(std::move(*gpu));
    }
  }
  kernel.stored = read_stored(row["stored"]);
  if (const Node host = row["host_launches"]) {
    kernel.host = host_launches_in(host);
  }
  if (const Node variant = row["variant"]) {
    kernel.variant = {variant["settings"].scalars(), flag_in(variant["chosen"])};
  }
  row["recorded_launches"].each(
      [&](const Node& item) { kernel.launches.push_back(record_in(item)); });
  if (row["predicted"] || (!row["measured"] && row["layout"])) {
    kernel.predicted = ledger_in(row);
  }
  if (row["measured"]) {
    kernel.measured = measurement_in(row, kernel);
  }
  if (const std::optional<std::uint64_t> dynamic =
          kernel.saved->usage[Metric::dynamic_shared_bytes];
      dynamic != predicted_figure(kernel, Metric::dynamic_shared_bytes) &&
      dynamic != largest_dynamic(kernel.launches)) {
    kernel.settings.dynamic_shared_bytes = dynamic;
  }
  return kernel;
}

ModuleInfo module_in(const Node& node) {
  const Node toolchain = node["toolchain"];
  const Node layout = node["layout"];
  return {.origin = {node["path"].text(), node["member"].text()},
          .arch = arch_in(node["arch"]),
          .ptx_version = parse_version(node["ptx_version"].text()),
          .toolchain = {toolchain["tool"].text(), toolchain["version"].text(),
                        toolchain["options"].text()},
          .ledger = {layout_in(layout["const"]), layout_in(layout["global"]),
                     node["unused_shared"].texts()},
          .is_debug = flag_in(node["debug"])};
}

/// A baseline's row holds its module's part itself, so that no row depends on another.
ModuleInfo module_in_row(const Node& row, const KernelFacts& kernel) {
  const Node layout = row["module_layout"];
  return {.origin = {kernel.path},
          .arch = kernel.arch,
          .ledger = {layout_in(layout["const"]), layout_in(layout["global"])},
          .is_debug = flag_in(row["debug"])};
}

/// A baseline keeps only the rule of a finding, since the words can hold paths and line numbers.
std::optional<Finding> finding_named(const std::string& name) {
  const std::optional<Rule> rule = find_rule(name);
  return rule ? std::optional(Finding{.rule = *rule,
                                      .message = "when this baseline was written: " +
                                                 std::string(info_of(*rule).summary)})
              : std::nullopt;
}

/// Nothing for a verdict, since this run gives its own. A rule of a later release is kept only if
/// it was an error, as something that this release cannot judge.
std::optional<Finding> finding_in(const Node& node) {
  std::optional<Rule> rule = find_rule(node["rule"].text());
  if (!rule && node["severity"].text() == "error") {
    rule = Rule::bad_input;
  }
  if (!rule || info_of(*rule).kind == RuleKind::verdict ||
      (rule == Rule::unknown_figure && node["row"]) || rule == Rule::baseline_mismatch ||
      rule == Rule::unused_selector) {
    return std::nullopt;
  }
  return Finding{.rule = *rule,
                 .message = node["message"].text(),
                 .location = location_in(node),
                 .kernel = node["kernel"].text(),
                 .row = node["row"].number(),
                 .metric = find_metric(node["metric"].text()),
                 .value = node["value"].number(),
                 .limit = node["limit"].number(),
                 .count = node["count"].number().value_or(1)};
}

Omission omission_in(const Node& node) {
  return {find_rule(node["rule"].text()).value_or(Rule::not_measurable), node["reason"].text(),
          location_in(node), node["kernel"].text(), node["count"].number().value_or(1)};
}

/// The findings that told of omissions go. A report with no list of omissions has only those to
/// tell of them.
void separate_omissions(Evidence& saved, bool has_list) {
  std::erase_if(saved.observations, [&](const Finding& finding) {
    const bool is_omission = finding.rule == Rule::not_measurable ||
                             (finding.rule == Rule::unattributed && !finding.row) ||
                             (has_list && (finding.rule == Rule::failed_build ||
                                           finding.rule == Rule::unopened_container));
    if (is_omission && !has_list) {
      saved.omissions.push_back(
          {finding.rule, finding.message, finding.location, finding.kernel, finding.count});
    }
    return is_omission || (has_list && finding.rule == Rule::unknown_figure);
  });
}

/// Release 1 saved the variables, and not the sum of those that are data.
void migrate_global_data(KernelFacts& kernel, const Layout& globals) {
  if (const Figures& usage = kernel.saved->usage; kernel.predicted &&
                                                  !usage[Metric::global_data_bytes] &&
                                                  usage[Metric::global_bytes] == size_of(globals)) {
    Assessment migrated = *kernel.saved;
    migrated.usage.set(Metric::global_data_bytes, data_bytes_of(globals));
    kernel.saved = std::make_shared<const Assessment>(std::move(migrated));
  }
}

void check_version(const Node& root) {
  const std::optional<std::uint64_t> version =
      root.is_object() ? root["schema_version"].number() : std::nullopt;
  const std::uint64_t newest =
      version && root["kind"].text() == "baseline" ? baseline_schema_version : schema_version;
  if (version > newest) {
    throw Error(
        formatted("its schema_version is {}, and this ptxres reads up to {}; upgrade ptxres",
                  version.value_or(0), newest));
  }
  if (version.value_or(0) == 0 || !root["kernels"]) {
    throw Error("JSON, but not a ptxres report: it needs schema_version and kernels");
  }
}

} // namespace

Evidence read_saved_report(const SourceText& source) {
  if (const std::size_t marker = source.text().find("\n<<<<<<< ");
      marker != std::string_view::npos) {
    throw source.error_at(static_cast<std::uint32_t>(marker + 1),
                          "it has git's conflict markers; resolve them, or write it again with "
                          "--write-baseline");
  }
  Evidence saved;
  const auto add_finding = [&](const Node& node) {
    if (std::optional<Finding> finding = finding_in(node)) {
      saved.observations.push_back(std::move(*finding));
    }
  };
  const auto add_kernel = [&](const Node& row) {
    KernelFacts& kernel = saved.kernels.emplace_back(kernel_in(row));
    if (!row["module"] && is_from_baseline(kernel)) {
      kernel.module = saved.modules.size();
      saved.modules.push_back(module_in_row(row, kernel));
    }
    for (const std::string& name : row["findings"].texts()) {
      if (std::optional<Finding> finding = finding_named(name)) {
        finding->location = kernel.location;
        finding->kernel = kernel.name;
        finding->row = saved.kernels.size() - 1;
        saved.observations.push_back(std::move(*finding));
      }
    }
  };
  const auto finish = [&](const Node& root) {
    check_version(root);
    for (const char* const list : {"modules", "kernels", "findings", "allowed", "omissions"}) {
      root[list].each({}); // Their elements are gone by now; this checks that each is an array.
    }
    saved.modules.resize(std::max<std::size_t>(saved.modules.size(), root["modules"] ? 0 : 1));
    const std::vector<std::string> versions = root["toolchains"].texts();
    saved.modules.resize(std::max(saved.modules.size(), versions.size()));
    for (std::size_t i = 0; i < saved.modules.size() && !versions.empty(); ++i) {
      saved.modules[i].toolchain.version = versions[i % versions.size()];
    }
    saved.unsaved_rows = root["omitted_rows"].number().value_or(0);
    separate_omissions(saved, static_cast<bool>(root["omissions"]));
  };
  read_json(source,
            {.elements = {{"modules",
                           [&](const Node& node) { saved.modules.push_back(module_in(node)); }},
                          {"kernels", add_kernel},
                          {"kernels_without_rows",
                           [&](const Node& node) { saved.rowless.push_back(read_rowless(node)); }},
                          {"omissions",
                           [&](const Node& node) { saved.omissions.push_back(omission_in(node)); }},
                          {"findings", add_finding},
                          {"allowed", add_finding}},
             .root = finish});
  for (std::size_t row = 0; row < saved.kernels.size(); ++row) {
    if (saved.kernels[row].module >= saved.modules.size()) {
      throw Error(formatted(".kernels[{}].module must be an index into modules", row));
    }
  }
  for (KernelFacts& kernel : saved.kernels) {
    migrate_global_data(kernel, saved.modules[kernel.module].ledger.globals);
  }
  for (Finding& finding : saved.observations) {
    finding.row = finding.row < saved.kernels.size() ? finding.row : std::nullopt;
  }
  return saved;
}

} // namespace ptxres
