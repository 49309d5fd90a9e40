#include "ptxres/analysis/join.h"
#include "ptxres/check/gate.h"
#include "ptxres/cli/commands.h"
#include "ptxres/cli/console.h"
#include "ptxres/render/formats.h"

namespace ptxres {
namespace {

/// A nameless row for each architecture, holding the figures that the user described.
Report described_kernels(const Options& options) {
  if (options.analysis.archs.empty()) {
    throw Error("occupancy needs --arch, or an input: ptxres occupancy --arch a100 --regs 64 "
                "--smem 16K --block 256");
  }
  Report report{.modules = {ModuleInfo{}}};
  for (const Arch arch : options.analysis.archs) {
    if (!models_occupancy(arch)) {
      throw Error("occupancy is modelled from sm_30 on");
    }
    if (!is_known(arch)) {
      report.findings.push_back(unknown_arch_finding(arch));
    }
    Kernel kernel{.arch = arch,
                  .measured = Measurement{.figures = options.described},
                  .usage = options.described};
    kernel.usage.set(Metric::shared_bytes, options.described[Metric::shared_bytes].value_or(0));
    set_dynamic_shared(kernel, 0);
    kernel.limits = limits_for(kernel, report.modules.front());
    report.kernels.push_back(std::move(kernel));
  }
  return report;
}

void write_text(Output& out, const Terminal& terminal, const Report& report,
                std::span<const Gpu> gpus) {
  for (const Kernel& kernel : report.kernels) {
    if (kernel.launch && kernel.arch) {
      out << (&kernel == report.kernels.data() ? "" : "\n");
      if (kernel.name.empty()) {
        out << painted(
                   terminal, Ink::bold,
                   formatted("{} ({})", to_string(*kernel.arch), traits_of(*kernel.arch).family))
            << '\n';
      } else {
        write_kernel_title(out, terminal, kernel);
      }
      write_launch_text(out, terminal, *kernel.arch, *kernel.launch);
    }
  }
  if (gpus.size() > 1) {
    write_gpu_table(out << '\n', terminal, report, gpus);
  }
}

} // namespace

ExitCode run_occupancy(const Options& options) {
  const bool described = options.inputs.empty();
  if (!described && options.described != Figures()) {
    throw Error("--regs, --smem and --barriers describe a kernel instead of an input");
  }
  const Policy policy = load_policy(options);
  Report report = described ? described_kernels(options)
                            : load_inputs(options.inputs, options.analysis, policy).report;
  plan_launches(report, policy);
  check_hardware(report);
  check_budgets(report, policy);
  apply_treatments(report, policy);
  return deliver(options, report, [&](Output& out, const Terminal& terminal) {
    if (options.format == Format::text) {
      write_text(out, terminal, report, options.gpus);
    } else if (described) {
      write_launches_json(out, report);
    } else {
      write_report_as(options, out, report);
    }
  });
}

} // namespace ptxres
