#include "page.css.h"
#include "page.html.h"
#include "page.js.h"
#include "ptxres/join/launch.h"
#include "ptxres/render/formats.h"
#include "ptxres/render/gpu_matrix.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/text.h"
#include "ptxres/store/json_parts.h"
#include "ptxres/support/text.h"

#include <map>

namespace ptxres {
namespace {

/// Kernels with the same demands share their curves.
using CurveKey = std::tuple<unsigned, std::uint64_t, std::array<std::optional<std::uint64_t>, 7>>;

void write_map(JsonWriter& json, const Layout& layout) {
  json.objects(layout, [&](const Slot& slot) {
    json.key("kind").text(slot_kind_names.at(static_cast<std::size_t>(slot.kind)));
    json.key("name").text(label_of(slot));
    json.key("offset").number(slot.offset);
    json.key("size").number(slot.size);
    json.key("reason").text(slot.reason);
  });
}

void write_curves(JsonWriter& json, const CurveKey& key) {
  const auto& [number, block, figures] = key;
  const auto& [registers, shared_bytes, barriers, cluster, carveout, tensor_columns,
               largest_block] = figures;
  const Curves curves = occupancy_curves({number},
                                         {registers,
                                          shared_bytes.value_or(0),
                                          barriers.value_or(0),
                                          {},
                                          cluster,
                                          carveout,
                                          tensor_columns},
                                         block, largest_block.value_or(max_block_threads));
  for (const auto& [name, curve] :
       {std::pair("block", &curves.block), std::pair("registers", &curves.registers),
        std::pair("shared", &curves.shared_bytes)}) {
    json.key(name).array(*curve, [&](const CurvePoint& point) {
      json.array(std::array{static_cast<double>(point.value), point.occupancy},
                 [&](double value) { json.real(value); });
    });
  }
}

void write_page_row(JsonWriter& json, const Kernel& kernel,
                    std::map<CurveKey, std::size_t>& curves) {
  json.key("demangled").text(kernel.demangled);
  json.key("path").text(kernel.path);
  json.key("arch").text(arch_label(kernel.arch));
  json.key("module").number(kernel.module);
  json.key("usage").object([&] { write_known_figures(json, kernel.usage); });
  json.key("marked").object([&] {
    for (const MetricInfo& info : metric_table) {
      if (kernel.usage[info.metric] && kernel.ranges.contains(info.metric)) {
        json.key(info.name).text(usage_text(kernel, info.metric));
      }
    }
  });
  json.key("dynamic").text(dynamic_text(kernel));
  json.key("dynamic_note").text(describe_dynamic(kernel));
  json.key("launches").array(kernel.launches, [&](const LaunchRecord& record) {
    json.text("Launched " + describe(record) + '.');
  });
  json.key("gaps").array(kernel.differences, [&](const Difference& gap) {
    json.text(formatted("{} is {:+} on the prediction: {}.", info_of(gap.metric).label, gap.delta,
                        gap.message));
  });
  if (kernel.predicted) {
    write_map(json.key("shared"), kernel.predicted->shared);
    write_map(json.key("param"), kernel.predicted->param);
    write_map(json.key("local"), kernel.predicted->local);
  }
  if (kernel.launch && kernel.arch) {
    const Demand demand = demand_of(kernel);
    json.key("block").number(kernel.launch->block);
    json.key("occupancy").real(kernel.launch->occupancy);
    json.key("occupancy_text").text(occupancy_cell(kernel).text);
    json.key("launch").text(describe_launch(kernel));
    json.key("curves").number(
        curves
            .try_emplace({launch_arch(kernel).value().number,
                          kernel.launch->block,
                          {demand.registers, demand.shared_bytes, demand.barriers, demand.cluster,
                           demand.carveout, demand.tensor_columns, kernel.launch->max_block}},
                         curves.size())
            .first->second);
  }
}

/// Each is a stem, the rest, and whether the stem is a heading.
void write_names(JsonWriter& json, const Sheet& sheet) {
  constexpr std::size_t name_width = 48;
  const std::vector<const Kernel*> kernels = all_rows(sheet);
  std::vector<std::string_view> demangled(kernels.size());
  std::ranges::transform(kernels, demangled.begin(), &Kernel::demangled);
  std::vector<ShortName> names = shortened(demangled, name_width, Stems::in_headings);
  names.resize(sheet.kernels.size());
  const std::vector<std::string> labels = row_labels(kernels, {});
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i].has_relatives |= kernels[i]->variant.has_value();
    names[i].arguments += labels[i].empty() ? "" : ' ' + labels[i];
  }
  json.key("names").objects(names, [&](const ShortName& name) {
    json.key("stem").text(name.stem);
    json.key("rest").text(name.arguments);
    json.key("heads").flag(name.has_relatives);
  });
}

void write_data(Output& out, const Sheet& sheet) {
  std::map<CurveKey, std::size_t> curves;
  const Subjects subjects(sheet);
  JsonWriter json(out, 0, true);
  json.object([&] {
    json.key("verdict").text(verdict_text(sheet.tally));
    write_names(json, sheet);
    json.key("kernels").objects(
        sheet.kernels, [&](const Kernel& kernel) { write_page_row(json, kernel, curves); });
    json.key("modules").objects(sheet.modules, [&](const ModuleInfo& module) {
      write_map(json.key("constants"), module.ledger.constants);
    });
    std::vector<CurveKey> in_order(curves.size());
    for (const auto& [key, index] : curves) {
      in_order[index] = key;
    }
    json.key("curves").objects(in_order, [&](const CurveKey& key) { write_curves(json, key); });
    json.key("findings").objects(sheet.findings, [&](const Finding& finding) {
      json.key("severity").text(severity_names.at(static_cast<std::size_t>(finding.severity)));
      json.key("row").number(finding.row);
      json.key("place").text(to_string(finding.location));
      json.key("text").text(finding_text(subjects, finding));
    });
  });
}

} // namespace

void write_html(Output& out, const Sheet& sheet, bool gpus_first) {
  const std::string page =
      replace_all(replace_all(page_html, "@STYLE@", page_css), "@SCRIPT@", page_js);
  const std::string_view markup = before(page, "@DATA@");
  const std::size_t matrix_at = markup.find(gpus_first ? "<main>" : "<script id=\"data\"");
  out << markup.substr(0, matrix_at);
  write_gpus_section(out, sheet.matrix);
  out << markup.substr(matrix_at);
  write_data(out, sheet);
  out << after(page, "@DATA@");
}

} // namespace ptxres
