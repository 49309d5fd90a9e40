#include "ptxres/render/formats.h"
#include "ptxres/render/row_names.h"
#include "ptxres/render/text/dynamic.h"
#include "ptxres/render/text/text.h"
#include "ptxres/support/encoding.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>

namespace ptxres {
namespace {

std::vector<const Kernel*> kernels_in(const Report& before, const Sheet& after, const Diff& diff) {
  std::vector<const Kernel*> kernels;
  kernels.reserve(diff.changed.size() + diff.added.size() + diff.removed.size());
  for (const KernelChange& change : diff.changed) {
    kernels.push_back(&after.kernels[change.new_row]);
  }
  for (const std::size_t row : diff.added) {
    kernels.push_back(&after.kernels[row]);
  }
  for (const std::size_t row : diff.removed) {
    kernels.push_back(&before.kernels[row]);
  }
  return kernels;
}

/// Templates are often compiled out for some architectures, which leaves a kernel that only
/// returns.
bool has_no_body(const Kernel& kernel) {
  constexpr std::uint64_t registers_of_empty_kernel = 4;
  const std::optional<std::uint64_t> registers = kernel.usage[Metric::registers];
  return kernel.usage[Metric::shared_bytes] == 0 && kernel.callees.empty() &&
         (kernel.target && kernel.predicted ? kernel.predicted->virtual_registers == 0
                                            : registers && registers <= registers_of_empty_kernel);
}

/// "4 added", and how many more have no body.
std::string count_of(std::span<const Kernel> kernels, std::span<const std::size_t> rows,
                     std::string_view verb) {
  const auto empty = static_cast<std::size_t>(
      std::ranges::count_if(rows, [&](std::size_t row) { return has_no_body(kernels[row]); }));
  return formatted("{} {}{}", rows.size() - empty, verb,
                   empty == 0 ? "" : formatted(" (and {} with no body)", empty));
}

} // namespace

std::vector<std::string> diff_names(const Report& before, const Sheet& after, const Diff& diff,
                                    std::size_t width) {
  std::vector<const Kernel*> kernels = kernels_in(before, after, diff);
  const std::size_t shown = kernels.size();
  for (const Kernel& kernel :
       std::span(after.kernels).first(shown == 0 ? 0 : after.kernels.size())) {
    if (!kernel.variant) { // A name must differ from those of the unchanged kernels too.
      kernels.push_back(&kernel);
    }
  }
  std::vector<std::string> names = short_names(kernels, width);
  names.resize(shown);
  return names;
}

std::string diff_summary(const Report& before, const Sheet& after, const Diff& diff) {
  return formatted("{} changed, {}, {}, {} unchanged.", diff.changed.size(),
                   count_of(after.kernels, diff.added, "added"),
                   count_of(before.kernels, diff.removed, "removed"), diff.unchanged);
}

std::string usage_summary(const Kernel& kernel) {
  std::vector<std::string> parts;
  for (const Metric metric :
       {Metric::shared_bytes, Metric::registers, Metric::stack_bytes, Metric::spill_store_bytes}) {
    if (kernel.usage[metric] > 0) {
      parts.push_back(formatted("{} {}", figure_text(kernel.usage[metric]), info_of(metric).label));
    }
  }
  if (const std::string dynamic = dynamic_text(kernel); !dynamic.empty()) {
    parts.push_back(dynamic + " dynamic shared");
  }
  return join(parts, ", ");
}

void write_diff_text(Output& out, const Terminal& terminal, const Report& before,
                     const Sheet& after, const Diff& diff, bool is_summary) {
  constexpr std::size_t most_changed = 5;
  constexpr std::size_t most_others = 2;
  std::map<std::string_view, std::size_t> shown;
  bool is_cut = false;
  const std::vector<const Kernel*> kernels = kernels_in(before, after, diff);
  const std::vector<std::string> names = diff_names(before, after, diff, terminal.width * 3 / 4);
  const auto detail = [&](Ink ink, const std::string& text) {
    write_wrapped(out, terminal.wraps ? terminal.width : std::string::npos, 2, 4,
                  painted(terminal, ink, text));
  };
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const bool changed = i < diff.changed.size();
    const std::string_view verb = changed                                       ? "changed"
                                  : i < diff.changed.size() + diff.added.size() ? "added"
                                                                                : "removed";
    if (is_summary && ((!changed && has_no_body(*kernels[i])) ||
                       ++shown[verb] > (changed ? most_changed : most_others))) {
      is_cut = true;
      continue;
    }
    write_wrapped(out, terminal.width, 0, 4,
                  formatted("{} {} [{}] in {}", verb, painted(terminal, Ink::bold, names[i]),
                            arch_label(kernels[i]->arch), printable(kernels[i]->path)));
    if (changed) {
      for (const MetricChange& change : diff.changed[i].changes) {
        if (!change.repeats) {
          detail(change.regression                    ? Ink::red
                 : change.delta() < 0 && change.after ? Ink::green
                                                      : Ink::plain,
                 describe(change));
        }
      }
      for (const std::string& consequence : diff.changed[i].consequences) {
        detail(Ink::yellow, "so " + consequence);
      }
    } else if (has_no_body(*kernels[i])) {
      detail(Ink::dim, "no body");
    } else if (const std::string summary = usage_summary(*kernels[i]); !summary.empty()) {
      detail(Ink::plain, summary);
    }
  }
  out << (kernels.empty() ? "" : "\n");
  write_paragraph(out, terminal, 0,
                  diff_summary(before, after, diff) +
                      (is_cut ? " Only the worst are shown; --all shows every one." : ""));
}

} // namespace ptxres
