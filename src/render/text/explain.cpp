#include "ptxres/join/launch.h"
#include "ptxres/names/demangle.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/glossary.h"
#include "ptxres/render/text/main_points.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ptxres {
namespace {

bool is_parameter(const Slot& slot) { return slot.name.starts_with(slot.owner + "_param_"); }

class Explainer {
public:
  Explainer(Output& out, const Terminal& terminal) : out_(&out), terminal_(&terminal) {}

  void explain(const Kernel& kernel, const ModuleInfo& module, bool first_of_module) {
    kernel_name_ = kernel.name;
    source_file_ = kernel.location.file;
    const Ledger no_ledger;
    const Ledger& ledger = kernel.predicted ? *kernel.predicted : no_ledger;
    heading("Shared memory", describe_figure(kernel, Metric::shared_bytes));
    write_map(ledger.shared);
    paragraphs(explain_shared(kernel));
    if (first_of_module && !module.ledger.unused_shared.empty()) {
      std::vector<std::string> names(module.ledger.unused_shared.size());
      std::ranges::transform(module.ledger.unused_shared, names.begin(), bare_name);
      paragraphs({"Nothing references these at module scope, so they cost nothing: " +
                  join(names, ", ") + '.'});
    }
    if (kernel.usage[Metric::param_bytes]) {
      heading("Parameters", describe_figure(kernel, Metric::param_bytes));
      write_map(ledger.param);
    }
    write_module_space("Constants", kernel, Metric::const_bytes,
                       first_of_module ? &module.ledger.constants : nullptr);
    if (kernel.usage[Metric::const_bytes] > 0 && kernel.usage[Metric::const_referenced_bytes]) {
      paragraphs({formatted("The whole module shares them; this kernel reaches {} bytes.",
                            figure_text(kernel.usage[Metric::const_referenced_bytes]))});
    }
    write_module_space("Globals", kernel, Metric::global_bytes,
                       first_of_module ? &module.ledger.globals : nullptr);
    if (const std::vector<std::string> banks = explain_banks(kernel); !banks.empty()) {
      heading("Constant banks", "");
      paragraphs(banks);
    }
    heading("Registers",
            kernel.usage[Metric::registers] ? usage_text(kernel, Metric::registers) : "unknown");
    paragraphs(explain_registers(kernel));
    write_stack(kernel, ledger);
    if (const std::optional<std::uint64_t> columns = kernel.usage[Metric::tensor_memory_columns];
        columns > 0) {
      heading("Tensor memory",
              formatted("{} columns of {}", usage_text(kernel, Metric::tensor_memory_columns),
                        figure_text(kernel.limits[Metric::tensor_memory_columns])));
      paragraphs({"A block holds that many at once. Other blocks wait in tcgen05.alloc until there "
                  "is room."});
    }
    write_gaps(kernel);
    if (kernel.launch && kernel.arch) {
      heading("Launch", kernel.launch->gpu.empty() ? "" : "on " + printable(kernel.launch->gpu));
      write_launch_text(*out_, *terminal_, kernel);
    }
  }

private:
  void heading(std::string_view title, const std::string& figure) {
    *out_ << '\n';
    write_wrapped(*out_, terminal_->width, 0, 2,
                  painted(*terminal_, Ink::bold, title) + (figure.empty() ? "" : ": ") + figure);
  }

  void paragraphs(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      std::vector<std::string> fresh;
      const std::string lines = replace_all(text, ". ", ".\n");
      for (const std::string_view sentence : split(lines, '\n')) {
        if (!is_general(sentence) || said_.emplace(sentence).second) {
          fresh.emplace_back(sentence);
        }
      }
      if (!fresh.empty()) {
        write_paragraph(*out_, *terminal_, 2, join(fresh, " "));
      }
    }
  }

  static std::string describe_figure(const Kernel& kernel, Metric metric) {
    const std::optional<std::uint64_t> used = figure_of(kernel, metric);
    if (!used) {
      return "unknown";
    }
    std::string text =
        (bound_of(kernel, metric).is_lower_bound() ? "at least " : "") + counted(*used, "byte");
    if (const std::optional<std::uint64_t> limit = kernel.limits[metric]; limit && *used != 0) {
      text += formatted(", {} of {}", share_text(*used, *limit), *limit);
    }
    const std::optional<std::uint64_t> predicted = predicted_figure(kernel, metric);
    const std::optional<std::uint64_t> measured = measured_figure(kernel, metric);
    if (predicted && measured) {
      return text + formatted(" (predicted {} {} measured {})", *predicted,
                              predicted == measured ? "=" : "!=", *measured);
    }
    return text + (measured                                              ? " (measured)"
                   : bound_of(kernel, metric).reason == Reason::estimate ? " (estimated)"
                   : is_from_baseline(kernel)                            ? " (saved)"
                                                                         : " (predicted)");
  }

  /// The slot's stretch of the whole, at least one cell long.
  [[nodiscard]] std::string bar(const Slot& slot, std::uint64_t total, std::size_t cells) const {
    const auto cell_of = [&](std::uint64_t offset) {
      return static_cast<std::size_t>(std::round(
          static_cast<double>(std::min(offset, total)) /
          static_cast<double>(std::max<std::uint64_t>(total, 1)) * static_cast<double>(cells)));
    };
    const std::size_t start = std::min(cell_of(slot.offset), cells - 1);
    const std::size_t end = std::max(cell_of(slot.offset + slot.size), start + 1);
    const std::string_view solid = terminal_->unicode ? "\u2588" : "#";
    const std::string_view hollow = terminal_->unicode ? "\u2591" : "-";
    const std::string_view empty = terminal_->unicode ? "\u00B7" : ".";
    std::string text;
    for (std::size_t cell = 0; cell < cells; ++cell) {
      text += cell < start || cell >= end       ? empty
              : slot.kind == SlotKind::variable ? solid
                                                : hollow;
    }
    return text;
  }

  void write_map(const Layout& layout) {
    if (layout.empty()) {
      return;
    }
    const std::size_t cells = std::clamp<std::size_t>(terminal_->width / 6, 8, 32);
    const bool has_source = std::ranges::any_of(
        layout, [](const Slot& slot) { return slot.source.line != 0 && !is_parameter(slot); });
    Table table{.columns = {{"  variable", Align::left, 0},
                            {"offset"},
                            {"size"},
                            {"align"},
                            {"map", Align::left},
                            {has_source ? "CUDA line" : "PTX line"},
                            {"owner", Align::left}}};
    std::vector<std::string> notes;
    std::vector<std::string> unreferenced;
    for (const Slot& slot : layout) {
      const bool is_variable = slot.kind == SlotKind::variable;
      const std::string name =
          is_variable && slot.owner.empty() ? plain_name(demangle(slot.name)) : label_of(slot);
      table.rows.push_back({{"  " + name, is_variable ? Ink::plain : Ink::dim},
                            {figure_text(slot.offset)},
                            {figure_text(slot.size)},
                            {is_variable ? figure_text(slot.align) : ""},
                            {bar(slot, size_of(layout), cells), !is_variable      ? Ink::dim
                                                                : slot.referenced ? Ink::green
                                                                                  : Ink::yellow},
                            {!is_variable            ? ""
                             : !has_source           ? figure_text(slot.line)
                             : slot.source.line == 0 ? ""
                                                     : figure_text(slot.source.line)},
                            {!is_variable                 ? ""
                             : slot.owner.empty()         ? "(module)"
                             : slot.owner == kernel_name_ ? ""
                                                          : bare_name(slot.owner),
                             Ink::dim}});
      std::vector<std::string> facts{slot.reason};
      if (slot.reason.empty() && !slot.referenced) {
        unreferenced.push_back(name);
      }
      if (!slot.source.file.empty() && !is_parameter(slot) && slot.source.file != source_file_) {
        facts.push_back(
            formatted("first used at {}:{}", file_name(slot.source.file), slot.source.line));
      }
      std::erase(facts, "");
      if (!facts.empty()) {
        notes.push_back(formatted("{}: {}.", name, join(facts, "; ")));
      }
    }
    write_name_table(*out_, *terminal_, table);
    if (!unreferenced.empty()) {
      notes.push_back(formatted("Unreferenced, but charged: {}.", join(unreferenced, ", ")));
    }
    paragraphs(notes);
  }

  /// The map is drawn for the module's first kernel only.
  void write_module_space(std::string_view title, const Kernel& kernel, Metric metric,
                          const Layout* layout) {
    if (kernel.usage[metric] > 0) {
      heading(title, describe_figure(kernel, metric));
      if (layout != nullptr) {
        write_map(*layout);
      }
    }
  }

  void write_stack(const Kernel& kernel, const Ledger& ledger) {
    heading("Stack", describe_figure(kernel, Metric::stack_bytes));
    write_map(ledger.local);
    if (!kernel.callees.empty()) {
      Table table{
          .columns = {
              {"function", Align::left}, {"locals"}, {"frame"}, {"spill stores"}, {"loads"}}};
      const auto add = [&](const Callee& function) {
        table.rows.push_back({{short_name(function.name, terminal_->width / 2)},
                              {figure_text(function.local_bytes)},
                              {figure_text(function.frame_bytes)},
                              {figure_text(function.spill_store_bytes)},
                              {figure_text(function.spill_load_bytes)}});
      };
      std::optional<std::uint64_t> own_locals =
          kernel.predicted ? std::optional<std::uint64_t>(0) : std::nullopt;
      for (const Slot& slot : ledger.local) {
        own_locals = own_locals.value_or(0) + (slot.owner == kernel.name ? slot.size : 0);
      }
      add({kernel.name, own_locals, measured_figure(kernel, Metric::frame_bytes),
           measured_figure(kernel, Metric::spill_store_bytes),
           measured_figure(kernel, Metric::spill_load_bytes)});
      std::ranges::for_each(kernel.callees, add);
      write_table(*out_, *terminal_, table);
      Legend legend;
      legend.add(table);
      paragraphs({legend.text()});
    }
    paragraphs(explain_stack(kernel));
    paragraphs(explain_callees(kernel));
  }

  void write_gaps(const Kernel& kernel) {
    if (!kernel.differences.empty()) {
      heading("Gaps between predicted and measured", "");
    }
    for (const Difference& difference : kernel.differences) {
      paragraphs({formatted("{} {:+} ({}): {}.", info_of(difference.metric).label, difference.delta,
                            difference.cause.empty() ? unexplained : difference.cause,
                            difference.message)});
    }
  }

  Output* out_;
  const Terminal* terminal_;
  /// The general sentences, which are for the first kernel that calls for them.
  std::set<std::string, std::less<>> said_;
  /// A map names only other owners and other files than these.
  std::string_view kernel_name_;
  std::string_view source_file_;
};

} // namespace

void write_explanation(Output& out, const Terminal& terminal, const Sheet& sheet) {
  const std::vector<std::string> titles = kernel_titles(terminal, sheet);
  std::vector<std::vector<const Finding*>> findings(titles.size());
  for (const Finding& finding : sheet.findings) {
    if (finding.row) {
      findings[*finding.row].push_back(&finding);
    }
  }
  std::set<std::size_t> modules;
  Explainer explainer(out, terminal);
  for (std::size_t row = 0; row < titles.size(); ++row) {
    const Kernel& kernel = sheet.kernels[row];
    write_kernel_title(out << (row == 0 ? "" : "\n\n"), terminal, kernel, titles[row]);
    out << '\n';
    for (const std::string& point : main_points(kernel, findings[row])) {
      write_paragraph(out, terminal, 0, point);
    }
    explainer.explain(kernel, sheet.modules[kernel.module], modules.insert(kernel.module).second);
  }
}

} // namespace ptxres
