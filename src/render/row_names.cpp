#include "ptxres/render/row_names.h"

#include "ptxres/support/encoding.h"
#include "ptxres/support/format.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxres {

std::vector<std::string> short_names(std::span<const Kernel* const> kernels, std::size_t width,
                                     std::span<const Kernel> others) {
  std::vector<std::string_view> demangled(kernels.size());
  std::ranges::transform(kernels, demangled.begin(), &Kernel::demangled);
  std::ranges::transform(others, std::back_inserter(demangled), &Kernel::demangled);
  std::vector<std::string> names = short_names(demangled, width);
  names.resize(kernels.size());
  const std::vector<std::string> labels = row_labels(kernels, others);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] += labels[i].empty() ? "" : ' ' + labels[i];
  }
  return names;
}

std::vector<std::string> row_names(const Sheet& sheet, std::span<const Kernel* const> rows,
                                   std::size_t width) {
  return short_names(rows, width, sheet.omitted_kernels);
}

std::vector<std::string> row_labels(std::span<const Kernel* const> labelled,
                                    std::span<const Kernel> others) {
  std::vector<const Kernel*> kernels(labelled.begin(), labelled.end());
  for (const Kernel& other : others) {
    kernels.push_back(&other);
  }
  // How many candidates of each name there are, and how many have each setting and each label.
  std::map<std::pair<std::string_view, std::string>, std::size_t> uses;
  const auto spelled = [](const auto& setting) {
    return formatted("{}={} ", setting.first, setting.second);
  };
  for (const Kernel* kernel : kernels) {
    if (kernel->variant) {
      ++uses[{kernel->name, ""}];
      for (const auto& setting : kernel->variant->settings) {
        ++uses[{kernel->name, spelled(setting)}];
      }
    }
  }
  std::vector<std::string> labels(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Kernel& kernel = *kernels[i];
    if (kernel.variant) {
      for (const auto& setting : kernel.variant->settings) {
        labels[i] += uses.at({kernel.name, spelled(setting)}) < uses.at({kernel.name, ""})
                         ? spelled(setting)
                         : "";
      }
      ++uses[{kernel.name, '(' + labels[i]}];
    }
  }
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (const Kernel& kernel = *kernels[i]; kernel.variant) {
      // The cache does not record block sizes, so only a folder may tell two apart.
      constexpr std::size_t folder_letters = 8;
      const bool needs_folder = labels[i].empty() || uses.at({kernel.name, '(' + labels[i]}) > 1;
      labels[i] +=
          needs_folder
              ? formatted("in {} ", file_name(folder_of(kernel.path)).substr(0, folder_letters))
              : "";
      labels[i] = printable(trim(labels[i] + (kernel.variant->chosen == true ? "(chosen)" : "")));
    } else if (kernel.id.ordinal > 1) {
      labels[i] = formatted("#{}", kernel.id.ordinal);
    }
  }
  labels.resize(labelled.size());
  return labels;
}

} // namespace ptxres
