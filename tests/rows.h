#pragma once

#include "ptxres/join/join.h"
#include "ptxres/names/demangle.h"

#include <initializer_list>
#include <utility>

/// Evidence for unit tests.
namespace ptxres {

using Values = std::initializer_list<std::pair<Metric, std::uint64_t>>;

inline Figures figures_of(Values values) {
  Figures figures;
  for (const auto& [metric, value] : values) {
    figures.set(metric, value);
  }
  return figures;
}

inline KernelFacts measured_kernel(Source source, Values values, const std::string& name = "k") {
  return {.name = name,
          .demangled = demangle(name),
          .arch = Arch{80},
          .measured = Measurement{.source = source, .figures = figures_of(values)}};
}

/// As `account` gives it, with no dynamic shared memory and an estimated stack.
inline KernelFacts predicted_kernel(Values values) {
  Ledger ledger{.figures = figures_of(values)};
  ledger.figures.set(Metric::dynamic_shared_bytes, 0);
  ledger.figures.set(Metric::total_shared_bytes, ledger.figures[Metric::shared_bytes]);
  ledger.estimates.add(Metric::stack_bytes);
  return {.name = "k", .demangled = "k", .arch = Arch{80}, .predicted = ledger};
}

/// One module of one file.
inline Evidence file_of(const std::string& path, std::vector<KernelFacts> kernels,
                        Role role = Role::independent) {
  for (KernelFacts& kernel : kernels) {
    kernel.path = path;
  }
  return {.modules = {{.origin = {path}, .arch = Arch{80}, .role = role}},
          .kernels = std::move(kernels)};
}

inline Report report_of(std::vector<KernelFacts> kernels) {
  return join_evidence({file_of("k.log", std::move(kernels))}, {}, {});
}

/// PTX, and a log that is given for it.
inline Report report_with_log(KernelFacts predicted, std::vector<KernelFacts> logged) {
  return join_evidence({file_of("k.log", std::move(logged), Role::given_log),
                        file_of("k.ptx", {std::move(predicted)}, Role::awaits_log)},
                       {.inputs = {"k.ptx"}, .log_path = "k.log"}, {});
}

inline std::vector<Rule> rules_of(std::span<const Finding> findings) {
  std::vector<Rule> rules(findings.size());
  std::ranges::transform(findings, rules.begin(), &Finding::rule);
  return rules;
}

} // namespace ptxres
