#include "ptxres/model/report.h"
#include "ptxres/support/text.h"

namespace ptxres {

const Layout* layout_behind(const Report& report, const Kernel& kernel, Metric metric) {
  if (!kernel.predicted) {
    return nullptr;
  }
  switch (info_of(metric).gated_as.value_or(metric)) {
  case Metric::shared_bytes:
    return &kernel.predicted->shared;
  case Metric::param_bytes:
    return &kernel.predicted->param;
  case Metric::stack_bytes:
    return &kernel.predicted->local;
  case Metric::const_bytes:
    return &report.modules.at(kernel.module).ledger.constants;
  case Metric::global_data_bytes:
    return &report.modules.at(kernel.module).ledger.globals;
  default:
    return nullptr;
  }
}

Report with_paths_from(std::string_view folder, Report report) {
  const std::string prefix = std::string(folder) + '/';
  const auto shorten = [&](std::string& text) {
    if (folder.size() > 1 && contains(text, prefix)) {
      text = text.starts_with(prefix) ? text.substr(prefix.size()) : text;
      for (const std::string lead : {" ", "'", "\"", "=", "("}) {
        text = replace_all(text, lead + prefix, lead);
      }
    }
  };
  const auto shorten_all = [&](Layout& layout) {
    for (Slot& slot : layout) {
      shorten(slot.source.file);
    }
  };
  for (ModuleInfo& module : report.modules) {
    shorten(module.origin.path);
    shorten(module.toolchain.options);
    shorten_all(module.ledger.constants);
    shorten_all(module.ledger.globals);
  }
  for (Kernel& kernel : report.kernels) {
    shorten(kernel.path);
    shorten(kernel.location.file);
    if (std::optional<Ledger>& ledger = kernel.predicted) {
      shorten_all(ledger->shared);
      shorten_all(ledger->param);
      shorten_all(ledger->local);
      if (ledger->inference) {
        shorten(ledger->inference->furthest.file);
      }
    }
  }
  for (Finding& finding : report.observations) {
    shorten(finding.location.file);
    shorten(finding.message);
  }
  for (ListedKernel& kernel : report.rowless) {
    shorten(kernel.path);
  }
  for (StoredBytes& entries : report.stored_bytes) {
    shorten(entries.path);
  }
  for (Omission& omission : report.omissions) {
    shorten(omission.location.file);
    shorten(omission.reason);
  }
  return report;
}

Finding finding_at(const Report& report, std::size_t row, Rule rule, std::string message) {
  const Kernel& kernel = report.kernels.at(row);
  return {.rule = rule,
          .message = std::move(message),
          .location = kernel.location,
          .kernel = kernel.name,
          .row = row};
}

} // namespace ptxres
