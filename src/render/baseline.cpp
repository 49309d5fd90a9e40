#include "ptxres/model/dynamic.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/json_parts.h"
#include "ptxres/support/demangle.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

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

void write_baseline_module(JsonWriter& json, const ModuleInfo& module) {
  write_toolchain(json.key("toolchain"), {module.toolchain.tool, module.toolchain.version});
  json.key("layout").object([&] {
    write_sizes(json, "const", module.ledger.constants);
    write_sizes(json, "global", module.ledger.globals);
  });
}

void write_kernel(JsonWriter& json, const Kernel& kernel, const std::string& name,
                  std::size_t module) {
  json.key("name").text(name);
  json.key("id").text(to_string(kernel.id));
  json.key("path").text(repository_path(kernel.path));
  write_arch(json.key("arch"), kernel.arch);
  json.key("module").number(module);
  Figures gated;
  MetricSet estimates;
  for (const MetricInfo& info : metric_table) {
    gated.set(info.metric, info.gated_as ? gated_figure(kernel, info.metric) : std::nullopt);
    if (info.gated_as && is_estimated(kernel, info.metric)) {
      estimates.add(info.metric);
    }
  }
  json.key("usage").object([&] { write_known_figures(json, gated); });
  if (!estimates.empty()) {
    write_metric_names(json.key("estimates"), estimates);
  }
  if (const LaunchBounds& bounds = kernel.bounds; bounds.are_known) {
    json.key("bounds").object([&] {
      for (const auto& [key, block] :
           {std::pair("required_block", bounds.required), std::pair("max_block", bounds.maximum)}) {
        if (block) {
          json.key(key).text(to_string(*block));
        }
      }
      if (bounds.cluster) {
        json.key("required_cluster").number(bounds.cluster);
      }
    });
  }
  if (const Inference* const inference = inference_of(kernel)) {
    json.key("inference").object([&] { write_inference_method(json, *inference); });
  }
  if (kernel.predicted) {
    json.key("layout").object([&json, &ledger = *kernel.predicted] {
      write_sizes(json, "shared", ledger.shared);
      write_sizes(json, "param", ledger.param);
      write_sizes(json, "local", ledger.local);
    });
  }
}

} // namespace

void write_baseline(Output& out, const Report& report) {
  struct Row {
    std::string name;
    const Kernel* kernel;
  };
  std::vector<Row> rows;
  rows.reserve(report.kernels.size());
  for (const Kernel& kernel : report.kernels) {
    rows.push_back({stable_name(kernel.name), &kernel});
  }
  std::ranges::stable_sort(rows, {}, [](const Row& row) {
    return std::tuple(std::string_view(row.name), row.kernel->arch.value_or(Arch{}).number,
                      to_string(row.kernel->id), std::string_view(row.kernel->path));
  });
  // Most modules are alike once their paths are gone. Listing each kind once keeps the indices
  // from shifting whenever a file is added.
  std::map<std::string, std::vector<std::size_t>> kinds;
  std::vector<bool> seen(report.modules.size());
  for (const Kernel& kernel : report.kernels) {
    if (!seen[kernel.module]) {
      seen[kernel.module] = true;
      Output output;
      JsonWriter json(output);
      json.object([&] { write_baseline_module(json, report.modules[kernel.module]); });
      const std::string text = output.text();
      kinds[formatted("{:020}{}", text.size(), text)].push_back(kernel.module);
    }
  }
  std::vector<std::size_t> kind_of(report.modules.size());
  for (std::size_t index = 0; const auto& [text, modules] : kinds) {
    for (const std::size_t module : modules) {
      kind_of[module] = index;
    }
    ++index;
  }

  JsonWriter json(out);
  json.object([&] {
    json.key("schema_version").number(schema_version);
    json.key("kind").text("baseline");
    json.key("modules").objects(kinds, [&](const auto& kind) {
      write_baseline_module(json, report.modules[kind.second.front()]);
    });
    json.key("kernels").objects(rows, [&](const Row& row) {
      write_kernel(json, *row.kernel, row.name, kind_of[row.kernel->module]);
    });
  });
}

} // namespace ptxres
