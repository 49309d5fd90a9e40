#include "ptxres/render/formats.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

namespace ptxres {
namespace {

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
std::string text_field(std::string_view text) {
  std::string field = printable(text);
  if (starts_with_any(trim(field), {"=", "+", "-", "@"})) {
    field = '\'' + field;
  }
  return field.find_first_of("\",;") == std::string::npos
             ? field
             : '"' + replace_all(field, "\"", "\"\"") + '"';
}

template <typename Number> std::string number_field(std::optional<Number> value) {
  return value ? std::to_string(*value) : "";
}

std::string identity_fields(const Kernel& kernel) {
  return formatted("{},{},{},{},{}", text_field(kernel.name), text_field(kernel.demangled),
                   text_field(to_string(kernel.id)), text_field(kernel.path),
                   kernel.arch ? to_string(*kernel.arch) : "");
}

constexpr std::string_view identity_headings = "name,demangled,id,path,arch";

std::string metrics_where(const std::function<bool(Metric)>& test) {
  std::vector<std::string> names;
  for (const MetricInfo& info : metric_table) {
    if (test(info.metric)) {
      names.emplace_back(info.name);
    }
  }
  return join(names, " ");
}

/// Scripts count columns, so a new one goes last. These stand after the first metrics.
constexpr std::string_view launch_headings = "block,occupancy,launches,estimates,lower_bounds";
constexpr Metric last_before_launch = Metric::spill_load_bytes;

std::string launch_fields(const Kernel& kernel) {
  const std::optional<Launch>& launch = kernel.launch;
  return formatted(
      "{},{},{}",
      launch ? formatted("{},{},{}", launch->block, launch->occupancy, launch->launches()) : ",,",
      metrics_where([&](Metric metric) {
        return bound_of(kernel, metric).reason == Reason::estimate ||
               (metric == Metric::dynamic_shared_likely_bytes && kernel.usage[metric] > 0);
      }),
      metrics_where([&](Metric metric) { return can_exceed_usage(kernel, metric); }));
}

/// The rest of a line: the figures, or without any, their headings.
void write_metrics(Output& out, const Figures* figures, std::string_view launch = {}) {
  for (const MetricInfo& info : metric_table) {
    out << ','
        << (figures != nullptr ? number_field((*figures)[info.metric]) : std::string(info.name));
    if (info.metric == last_before_launch && !launch.empty()) {
      out << ',' << launch;
    }
  }
  out << '\n';
}

} // namespace

void write_csv(Output& out, const Sheet& sheet) {
  if (sheet.groups) {
    write_metrics(out << "name,instantiations,rows,copies", nullptr);
    for (const Group& group : *sheet.groups) {
      write_metrics(out << formatted("{},{},{},{}", text_field(group.name), group.instantiations,
                                     group.rows, group.copies),
                    &group.usage);
    }
    return;
  }
  write_metrics(out << identity_headings, nullptr, launch_headings);
  for (const Kernel& kernel : sheet.kernels) {
    write_metrics(out << identity_fields(kernel), &kernel.usage, launch_fields(kernel));
  }
}

void write_diff_csv(Output& out, const Report& before, const Sheet& after, const Diff& diff) {
  out << "status," << identity_headings << ",metric,old,new,delta,regression,causes\n";
  for (const KernelChange& kernel : diff.changed) {
    for (const MetricChange& change : kernel.changes) {
      out.line("changed,{},{},{},{},{},{},{}", identity_fields(after.kernels[kernel.new_row]),
               info_of(change.metric).name, number_field(change.before), number_field(change.after),
               number_field(change.delta()), change.regression,
               text_field(join(change.causes, ", ")));
    }
  }
  for (const std::size_t row : diff.added) {
    out.line("added,{},,,,,,", identity_fields(after.kernels[row]));
  }
  for (const std::size_t row : diff.removed) {
    out.line("removed,{},,,,,,", identity_fields(before.kernels[row]));
  }
}

} // namespace ptxres
