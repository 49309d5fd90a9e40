#include "ptxres/names/demangle.h"
#include "ptxres/store/json_parts.h"
#include "ptxres/store/store.h"
#include "ptxres/store/stored_json.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

/// A baseline lives in git. So it is sorted, it holds nothing that depends on the checkout or the
/// build folder, and no row depends on another: two branches' additions then merge as text.
namespace ptxres {
namespace {

/// For each path, its file's name with as many folders as tell it from the others.
std::map<std::string, std::string> short_paths(const std::set<std::string>& paths) {
  constexpr std::size_t most_components = 16;
  std::map<std::string, std::string> shortened;
  for (std::size_t count = 1; count <= most_components; ++count) {
    std::map<std::string_view, std::size_t> uses;
    for (const std::string& path : paths) {
      ++uses[last_components(path, count)];
    }
    for (const std::string& path : paths) {
      if (uses[last_components(path, count)] == 1 || count == most_components) {
        shortened.try_emplace(path, last_components(path, count));
      }
    }
  }
  return shortened;
}

/// Offsets and lines would change with every edit above them, and a diff needs neither.
void write_sizes(JsonWriter& json, std::string_view name, const Layout& layout) {
  if (layout.empty()) {
    return;
  }
  json.key(name).objects(layout, [&](const Slot& slot) {
    if (slot.kind == SlotKind::variable) {
      json.key("name").text(stable_name_of(slot));
    } else {
      json.key("kind").text(slot_kind_names.at(static_cast<std::size_t>(slot.kind)));
    }
    json.key("size").number(slot.size);
  });
}

/// Each row repeats its module's variables, so past the largest few they are one sum.
Layout abridged(const Layout& layout) {
  constexpr std::size_t most_variables = 12;
  if (layout.size() <= most_variables) {
    return layout;
  }
  Layout largest;
  std::uint64_t rest = 0;
  for (const Slot& slot : layout) {
    rest += slot.size;
  }
  for (const Slot* slot : largest_variables(layout, most_variables - 1)) {
    rest -= largest.emplace_back(*slot).size;
  }
  largest.push_back({.size = rest, .name = std::string(other_variables)});
  return largest;
}

void write_figures_of(JsonWriter& json, const Kernel& kernel) {
  Figures figures;
  Figures exceeded_limits;
  std::map<Metric, Bound> ranges;
  for (const MetricInfo& info : metric_table) {
    const Metric metric = info.metric;
    const Bound bound = bound_of(kernel, metric);
    if (metric == Metric::dynamic_shared_bytes || metric == Metric::total_shared_bytes) {
      figures.set(metric, kernel.usage[metric]); // Their bounds follow from the launches.
    } else if (metric == Metric::global_bytes && kernel.usage[Metric::global_data_bytes]) {
      continue; // It counts the source's path, in the text of each assert.
    } else if (metric != Metric::code_bytes) {
      figures.set(metric, figure_of(kernel, metric));
      if (!bound.is_exact() && bound != Bound()) {
        ranges.emplace(metric, bound);
      }
    }
    // Limits depend on the toolchain, so one that the kernel exceeds must not be worked out anew.
    if (kernel.limits[metric] && figures[metric] > kernel.limits[metric]) {
      exceeded_limits.set(metric, kernel.limits[metric]);
    }
  }
  json.key("usage").object([&] { write_known_figures(json, figures); });
  if (!ranges.empty()) {
    json.key("ranges").object([&] {
      for (const auto& [metric, bound] : ranges) {
        write_range(json.key(info_of(metric).name), bound);
      }
    });
  }
  if (exceeded_limits != Figures() || figures[Metric::param_bytes] > small_param_limit) {
    json.key("limits").object([&] { write_known_figures(json, kernel.limits); });
  }
}

void write_launches_of(JsonWriter& json, const Kernel& kernel) {
  if (kernel.bounds.are_known || kernel.settings != LaunchSettings()) {
    json.key("bounds").object([&] {
      for (const auto& [key, block] : {std::pair("required_block", kernel.bounds.required),
                                       std::pair("max_block", kernel.bounds.maximum),
                                       std::pair("given_block", kernel.settings.block)}) {
        if (block) {
          json.key(key).text(to_string(*block));
        }
      }
      write_launch_settings(json, kernel);
    });
  }
  if (!kernel.gpus.empty()) {
    json.key("gpus").array(kernel.gpus, [&](const Gpu& gpu) { json.text(gpu.label); });
  }
  std::map<std::pair<bool, std::string>, const LaunchRecord*> distinct;
  for (const LaunchRecord& record : kernel.launches) {
    Output text;
    JsonWriter part(text);
    part.object([&] { write_configuration(part, record); });
    distinct.emplace(std::pair(record.source != Recorder::host, text.text()), &record);
  }
  if (!distinct.empty()) {
    json.key("recorded_launches").objects(distinct, [&](const auto& entry) {
      write_configuration(json, *entry.second);
    });
  }
  if (const std::optional<HostLaunches>& host = kernel.host) {
    json.key("host_launches").object([&json, &read = *host] { write_host_launches(json, read); });
  }
  if (kernel.has_other_launches) {
    json.key("has_other_launches").flag(true);
  }
}

void write_variables_of(JsonWriter& json, const Kernel& kernel, const ModuleLedger& module) {
  if (const Inference* const inference = inference_of(kernel)) {
    json.key("inference").object([&] {
      write_inference_method(json, *inference);
      json.key("conditional").flag(inference->is_conditional);
    });
  }
  if (allocates_tensor_memory(kernel) || register_shares_of(kernel)) {
    json.key("details").object([&] { write_allocations(json, kernel); });
  }
  if (kernel.predicted) {
    json.key("layout").object([&json, &ledger = *kernel.predicted] {
      write_sizes(json, "shared", ledger.shared);
      write_sizes(json, "param", ledger.param);
      write_sizes(json, "local", ledger.local);
    });
  }
  Layout globals = module.globals;
  std::erase_if(globals, [](const Slot& slot) {
    return slot.kind != SlotKind::variable || is_incidental(slot.name, slot.size);
  });
  if (!module.constants.empty() || !globals.empty()) {
    json.key("module_layout").object([&] {
      write_sizes(json, "const", abridged(module.constants));
      write_sizes(json, "global", abridged(globals));
    });
  }
}

/// Whether a later run on the baseline itself could fail by it.
bool is_worth_saving(const Finding& finding) {
  return finding.severity != Severity::note &&
         (info_of(finding.rule).kind == RuleKind::observation ||
          finding.rule == Rule::no_code_for_gpu);
}

/// Without the entries of a fatbin that have rows of their own, so that building for one more
/// architecture changes no row.
StoredCode own_code_of(const Kernel& kernel) {
  StoredCode stored = kernel.stored;
  std::erase_if(stored.code, [&](const GpuCode& code) {
    return stored.holder == CodeHolder::fatbin && code.arch != kernel.arch && !code.needs_link &&
           !code.lacks_kernel;
  });
  return stored;
}

struct SavedRow {
  std::string name;
  std::string path;
  const Kernel* kernel;
  std::set<std::string_view> findings;
  StoredCode stored;
};

void write_row(JsonWriter& json, const SavedRow& row, const Report& report) {
  const Kernel& kernel = *row.kernel;
  json.key("name").text(row.name);
  json.key("id").text(to_string(kernel.id));
  json.key("path").text(row.path);
  write_arch(json.key("arch"), kernel.arch);
  if (const std::optional<bool> is_debug = report.modules[kernel.module].is_debug) {
    json.key("debug").flag(*is_debug);
  }
  write_stored(json, row.stored, Drivers::left_out);
  write_figures_of(json, kernel);
  write_launches_of(json, kernel);
  write_variables_of(json, kernel, report.modules[kernel.module].ledger);
  if (!row.findings.empty()) {
    json.key("findings").texts(row.findings);
  }
}

/// Sorted, and without what depends on the checkout or on the order of the link. Their code tells
/// namesakes apart.
std::vector<ListedKernel> portable(std::vector<ListedKernel> kernels) {
  for (ListedKernel& kernel : kernels) {
    kernel = {stable_name(kernel.name), std::string(file_name(kernel.path)),
              code_names(kernel.stored), kernel.stored};
  }
  std::ranges::stable_sort(kernels, {}, [](const ListedKernel& kernel) {
    return std::tie(kernel.name, kernel.path, kernel.part);
  });
  return kernels;
}

/// A rule, a file's name and a kernel's.
using Mention = std::tuple<Rule, std::string_view, std::string>;

template <typename Item> Mention mention_of(const Item& item) {
  return {item.rule, file_name(item.location.file), stable_name(item.kernel)};
}

/// The words of a finding can hold paths and line numbers, so its rule's summary stands for them.
void write_mentions(JsonWriter& json, const std::set<Mention>& mentions, std::string_view words) {
  json.objects(mentions, [&](const Mention& mention) {
    const auto& [rule, file, kernel] = mention;
    json.key("rule").text(info_of(rule).name);
    json.key("file").text_or_null(file);
    json.key("kernel").text_or_null(kernel);
    json.key(words).text(info_of(rule).summary);
  });
}

} // namespace

void write_baseline(Output& out, const Report& report) {
  std::set<std::string> paths;
  for (const Kernel& kernel : report.kernels) {
    if (!is_from_baseline(kernel)) {
      paths.insert(with_forward_slashes(kernel.path));
    }
  }
  const std::map<std::string, std::string> shortened = short_paths(paths);
  std::vector<SavedRow> rows;
  rows.reserve(report.kernels.size());
  for (const Kernel& kernel : report.kernels) {
    const std::string path = with_forward_slashes(kernel.path);
    rows.push_back(
        {stable_name(kernel.name), is_from_baseline(kernel) ? path : shortened.at(path), &kernel});
  }
  // Naming a GPU leaves other code without rows.
  const bool names_gpus = std::ranges::any_of(
      report.kernels, [](const Kernel& kernel) { return !kernel.gpus.empty(); });
  for (SavedRow& row : rows) {
    row.stored = names_gpus ? row.kernel->stored : own_code_of(*row.kernel);
  }
  std::set<Mention> findings;
  for (const Finding& finding : report.observations) {
    if (is_worth_saving(finding) && finding.row) {
      rows[*finding.row].findings.insert(info_of(finding.rule).name);
    } else if (is_worth_saving(finding)) {
      findings.insert(mention_of(finding));
    }
  }
  std::set<Mention> omissions;
  for (const Omission& omission : report.omissions) {
    omissions.insert(mention_of(omission));
  }
  std::set<std::string_view> toolchains;
  for (const Kernel& kernel : report.kernels) {
    toolchains.insert(report.modules[kernel.module].toolchain.version);
  }
  toolchains.erase("");
  std::ranges::stable_sort(rows, {}, [](const SavedRow& row) {
    return std::tuple(std::string_view(row.name), row.kernel->arch.value_or(Arch{}).number,
                      to_string(row.kernel->id), std::string_view(row.path));
  });

  JsonWriter json(out);
  json.object([&] {
    json.key("schema_version").number(baseline_schema_version);
    json.key("kind").text("baseline");
    json.key("toolchains").texts(toolchains);
    json.key("kernels").objects(rows, [&](const SavedRow& row) { write_row(json, row, report); });
    write_rowless(json, portable(report.rowless), Drivers::left_out);
    write_mentions(json.key("omissions"), omissions, "reason");
    write_mentions(json.key("findings"), findings, "message");
  });
}

} // namespace ptxres
